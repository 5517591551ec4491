// Fills the [data-fragment] part from its own URL, after the page has loaded. It changes slowly, so it is seldom fetched again.

const MAX_AGE_MS = 60_000;

const part = document.querySelector("[data-fragment]");
let fetchedAt = 0;

async function fill() {
  if (Date.now() - fetchedAt < MAX_AGE_MS || part.matches(":focus-within")) return;
  fetchedAt = Date.now();
  // The page itself says when the server does not answer.
  const response = await fetch(part.dataset.fragment).catch(() => null);
  if (response?.ok && !response.redirected) part.innerHTML = await response.text();
}

fill();
document.addEventListener("refreshed", fill);
