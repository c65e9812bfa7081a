// What every page has: keys, the theme switch, copying, and parts that load on demand. Pages work without it.
export const one = (selector, within = document) => within.querySelector(selector);

/** The server escapes all text, and the page's policy would run no script that came with it. */
export async function readPart(response) {
  if (response.status === 401) location.reload(); // the session has ended
  const part = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!response.ok) throw new Error(one("[role=alert]", part)?.textContent ?? `The console answered ${response.status}`);
  return response.status === 204 ? null : part;
}

export const fetchPart = async (url, options) => readPart(await fetch(url, options));

let fading;
export function toast(text, ...controls) {
  const box = one("#toast");
  box.replaceChildren(text, ...controls);
  box.hidden = false;
  clearTimeout(fading);
  fading = setTimeout(() => (box.hidden = true), 10_000);
}

export const keys = {
  "?": () => one("#help").showModal(),
  "/": () => (one("#search") ? one("#search").select() : location.assign("/#search")),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || one("dialog[open]")) return;
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  const control = one(`[data-key="${CSS.escape(event.key)}"]`);
  const act = keys[event.key] ?? (control && (() => event.repeat || control.click()));
  if (act && act(event) !== false) event.preventDefault();
});

const clicks = {
  help: keys["?"],
  back(link) {
    location.assign(sessionStorage.getItem("queue") ?? link.href);
  },
  theme() {
    const root = document.documentElement;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (root.dataset.theme || system) === "dark" ? "light" : "dark";
    root.dataset.theme = next === system ? "" : next;
    localStorage.setItem("theme", root.dataset.theme);
  },
  async copy(button) {
    await navigator.clipboard.writeText(button.value);
    toast("Copied the packet filter");
  },
  async unfold(link) {
    const place = one(".behind", link.closest("li"));
    const part = place.hasChildNodes() ? null : await fetchPart(link.href);
    place.replaceChildren(...(part ? one("#records", part).children : []));
    link.ariaExpanded = Boolean(part);
  },
};

addEventListener("click", async (event) => {
  const control = event.target.closest("[data-click]");
  if (!control || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  try {
    await clicks[control.dataset.click](control);
  } catch (error) {
    toast(error.message);
  }
});

addEventListener("change", (event) => event.target.matches("[data-submits]") && event.target.form.requestSubmit());

/** Keeps figures fresh, unless the reader is in the middle of them. */
async function renew() {
  const part = await fetchPart(location.href);
  if (!one("#renewed details[open], #renewed :focus-visible") && getSelection().isCollapsed) {
    one("#renewed").replaceWith(one("#renewed", part));
  }
}
if (one("#renewed")) setInterval(() => document.hidden || renew().catch(() => toast("Not updating: trying again")), 5000);
