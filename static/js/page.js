// Menus, copy buttons and remembered tabs.

const openMenus = () => document.querySelectorAll(".menu[open]");

document.addEventListener("click", async ({ target }) => {
  for (const menu of openMenus()) menu.open = menu.contains(target);
  // Safari does not focus a button on a tap, and focus is what shows the definition.
  target.closest(".hint button")?.focus();
  if (target.dataset.copy) {
    const snippet = document.getElementById(target.dataset.copy);
    // Over plain HTTP there is no clipboard, and the selection is left to copy by hand.
    getSelection().selectAllChildren(snippet);
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(snippet.textContent);
    target.textContent = "Copied";
    setTimeout(() => (target.textContent = "Copy"), 1500);
  }
});

document.addEventListener("keydown", ({ key, target }) => {
  if (key !== "Escape") return;
  if (target.closest(".hint")) target.blur();
  for (const menu of openMenus()) {
    menu.open = false;
    menu.querySelector("summary").focus();
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-remember]")) sessionStorage.setItem(target.name, target.id);
});

function recall() {
  for (const radio of document.querySelectorAll("[data-remember]")) {
    if (sessionStorage.getItem(radio.name) === radio.id) radio.checked = true;
  }
}

recall();
document.addEventListener("refreshed", recall);
