// Polls the project's pulse. When it moves, fetches the page again and swaps the [data-live] parts that changed.

const POLL_MS = 1500;
const MAX_AGE_MS = 60_000; // a range such as "last hour" moves even when nothing arrives
const FOCUSABLE = "a, button, input, summary";

const main = document.querySelector("main");
const offline = document.querySelector(".offline");
const waiting = document.querySelector("[data-waiting]")?.dataset.waiting;
let stamp = main.dataset.stamp;
let refreshedAt = Date.now();

async function get(url) {
  const response = await fetch(url);
  if (response.redirected) location.assign(waiting ?? location.href); // signed out
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

function swap(part, fresh) {
  if (!fresh || part.querySelector(".menu[open]")) return;
  for (const details of part.querySelectorAll("details[id][open]")) {
    fresh.querySelector(`#${details.id}`)?.setAttribute("open", "");
  }
  if (part.isEqualNode(fresh)) return;
  const focus = [...part.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const scrolled = [...part.querySelectorAll("[id]")].filter((each) => each.scrollTop).map((each) => [each.id, each.scrollTop]);
  part.replaceWith(fresh);
  return () => {
    fresh.querySelectorAll(FOCUSABLE)[focus]?.focus({ preventScroll: true });
    for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo({ top });
  };
}

async function refresh() {
  const page = new DOMParser().parseFromString(await (await get(waiting ?? location.href)).text(), "text/html");
  if (waiting && !page.querySelector("[data-waiting]")) return location.assign(waiting);
  const restores = [...document.querySelectorAll("[data-live]")].map((part) => swap(part, page.getElementById(part.id)));
  document.dispatchEvent(new Event("refreshed"));
  for (const restore of restores) restore?.();
  stamp = page.querySelector("main").dataset.stamp;
  refreshedAt = Date.now();
}

async function poll() {
  const started = Date.now();
  if (!document.hidden) {
    try {
      const pulse = await (await get(main.dataset.pulse)).json();
      if (pulse.pending || pulse.stamp !== stamp || started - refreshedAt > MAX_AGE_MS) await refresh();
      offline?.toggleAttribute("hidden", true);
    } catch {
      offline?.toggleAttribute("hidden", false);
    }
  }
  // A slow server is asked less often.
  setTimeout(poll, Math.max(POLL_MS, 3 * (Date.now() - started)));
}

setTimeout(poll, POLL_MS);
