// The queue: a selection that outlasts updates, its preview, and verdicts without leaving the page.
import { fetchPart, keys, one, readPart, toast } from "./console.js";

const POLL_MS = 2000;
const rows = () => [...document.querySelectorAll(".entry")];
const selected = () => one(".entry[aria-current]");
const given = []; // the undo form of each verdict given on this page, the latest last
let work = Promise.resolve(); // requests take turns, so that an older list never replaces a newer one
const inTurn = (task) => (work = work.then(task).catch((error) => toast(error.message)));

function select(row, focus = true) {
  if (!row) return;
  selected()?.removeAttribute("aria-current");
  row.setAttribute("aria-current", "true");
  sessionStorage.setItem("selected", row.id);
  if (focus) {
    one(".title", row).focus({ preventScroll: true });
    row.scrollIntoView({ block: "nearest" });
  }
  preview(row).catch((error) => one("#preview").replaceChildren(error.message));
}

async function preview(row) {
  const pane = one("#preview"), version = `${row.id} ${row.dataset.change}`;
  if (!pane.checkVisibility() || pane.dataset.version === version) return;
  if (!pane.dataset.version?.startsWith(row.id)) pane.scrollTop = 0;
  pane.dataset.version = version;
  await new Promise((resume) => setTimeout(resume, 40)); // a held key passes over rows
  const isWanted = () => pane.dataset.version === version;
  const part = isWanted() && (await fetchPart(`${one(".title", row).pathname}/preview`));
  if (part && isWanted()) pane.replaceChildren(...part.body.children);
}

const move = (step) => select(rows()[rows().indexOf(selected()) + step] ?? selected());

/** A selected row that others have taken off the page stays, dimmed, so that a key never judges another by surprise. */
async function refresh(judged) {
  const query = new URLSearchParams(location.search);
  query.set("seen", one("#entries").dataset.change);
  const response = await fetch(`/queue?${query}`), part = await readPart(response);
  one("#ailing").hidden = response.headers.get("Ailing-Sensors") === "0";
  if (!part) return;
  const before = rows(), chosen = selected(), focused = document.activeElement;
  for (const id of ["#tiles", "#entries"]) one(id).replaceWith(one(id, part));
  for (const row of rows()) row.classList.toggle("is-new", !before.some((old) => old.id === row.id));
  const next = before.slice(before.indexOf(chosen) + 1).map((old) => document.getElementById(old.id)).find(Boolean);
  if (chosen && !document.getElementById(chosen.id) && chosen.id !== judged) {
    chosen.classList.add("is-gone");
    one(".entries").insertBefore(chosen, next ?? null);
  }
  const row = document.getElementById(chosen?.id) ?? (chosen ? (next ?? rows().at(-1)) : rows()[0]);
  select(row, false);
  if (focused.isConnected && !chosen?.contains(focused)) return;
  const link = [...document.querySelectorAll("#tiles a, #entries a")].find((each) => each.href === focused.href);
  (link ?? (row && one(".title", row)))?.focus({ preventScroll: true });
}

async function poll() {
  const live = one("#live");
  try {
    if (!document.hidden) await refresh();
    if (live.className !== "calm") [live.className, live.textContent] = ["calm", "Live"];
  } catch {
    if (live.className !== "high") [live.className, live.textContent] = ["high", "Not updating: trying again"];
  }
  setTimeout(() => inTurn(poll), POLL_MS);
}

function send(form, button) {
  const body = new URLSearchParams(new FormData(form, button));
  body.set("stay", "true");
  return fetchPart(button.formAction, { method: "POST", body });
}

function judge(button) {
  const row = button.closest(".entry");
  move(1);
  inTurn(async () => {
    const receipt = await send(button.form, button);
    given.push(one("form", receipt).cloneNode(true));
    toast(...receipt.body.children);
    await refresh(row.id);
  });
}

function undo(form) {
  inTurn(async () => {
    form ??= given.pop() ?? one(".entry[aria-current] form[data-undoes]");
    if (!form) return toast("There is no verdict to undo");
    const index = given.findIndex((each) => each.dataset.undoes === form.dataset.undoes);
    if (index >= 0) given.splice(index, 1);
    toast(...(await send(form, one("button", form))).body.children);
    await refresh();
    select(document.getElementById(form.dataset.undoes));
  });
}

const press = (verdict) => (event) => event.repeat || one(`.entry[aria-current] [value=${verdict}]`)?.click();

Object.assign(keys, {
  j: () => move(1),
  k: () => move(-1),
  Enter: (event) => !event.target.matches("a, button") && one(".entry[aria-current] .title")?.click(),
  c: press("confirmed"),
  b: press("benign"),
  u: (event) => event.repeat || undo(),
});

addEventListener("submit", (event) => {
  if (!event.target.closest(".entry, #toast")) return;
  event.preventDefault();
  event.target.dataset.undoes ? undo(event.target) : judge(event.submitter);
});
for (const name of ["click", "focusin"]) {
  addEventListener(name, (event) => select(event.target.closest(".entry"), false));
}

sessionStorage.setItem("queue", `/${location.search}`);
const isReturn = document.referrer.includes("/incidents/") || performance.getEntriesByType("navigation")[0].type !== "navigate";
const former = isReturn && document.getElementById(sessionStorage.getItem("selected"));
select(former || rows()[0], Boolean(former));
inTurn(poll);
