// From the address to a view, and keeping it current.

const TABS = { trace: ["Trace", traceView], flow: ["Data flow", flowView], cost: ["Cost", costView], compare: ["Compare", compareView] };
const app = document.getElementById("app");
let drawn = "";
let latest = 0;
let poll;

async function draw() {
  const turn = ++latest;
  const at = embedded ? { ...place(), run: embedded.run } : place();
  clearTimeout(poll);
  const view = await (at.run ? runView(at) : runsView(at)).catch(problemView);
  if (turn !== latest) return;
  const state = JSON.stringify([at, view.data]);
  if (state !== drawn) show(view.build());
  drawn = state;
  if (view.live && !embedded) poll = setTimeout(draw, 1000);
}

function problemView(error) {
  const build = () => h("div.empty", null, h("h1", null, "Nothing to show"), h("p", null, error.message), link({}, "Back to the start"));
  return { data: error.message, build };
}

const summary = (run) => [run.session && `session ${run.session}`, run.turn && `turn ${run.turn}`, when(run.started * 1000), duration(run.ms), counted(run.calls, "call"), tokens(run) != null && counted(tokens(run), "token"), run.usd != null && dollars(run.usd)].filter(Boolean).join(" · ");

async function runView(at) {
  const head = await ask("head", { run: at.run });
  const tab = Object.hasOwn(TABS, at.tab ?? "") ? at.tab : "trace";
  const inner = await TABS[tab][1](at, head);
  const run = head.run_id;
  const tabs = Object.entries(TABS).filter(([name]) => !(embedded && name === "compare")).map(([name, [label]]) =>
    h("a", { href: address(name === "compare" ? { against: run } : { run, tab: name }), id: `tab-${name}`, "aria-current": name === tab && "page" }, label));
  const build = () => h("div.screen", null,
    h("div.heading", null, h("h1", null, head.name), status(head.status), h("code", null, run), h("span.faint", null, summary(head))),
    banner(head), h("nav.tabs", { "aria-label": "Views" }, tabs), inner.build());
  return { data: [head, inner.data], live: !["ok", "degraded"].includes(head.status) && tab !== "compare", build };
}

function banner({ run_id, status, statement, origin, outcome }) {
  if (!origin) return !["ok", "running"].includes(status) && h("p.banner.suspicions", null, statement);
  return h(`p.banner.${origin.certain ? "facts" : "suspicions"}`, null,
    h("b", null, origin.certain ? "Broke first: " : "Suspected: "),
    link({ run: run_id, span: origin.span_id }, `${origin.layer}/${origin.code}`), ` ${origin.message}`, outcome && ` (${outcome})`);
}

// A redraw keeps the reader's place: the focus, what is being typed, and how far each pane is scrolled.
function show(content) {
  const focused = document.activeElement;
  const [typed, caret] = [focused.value, focused.selectionStart];
  const scrolled = [...app.querySelectorAll(".tree, .detail")].map((pane) => [pane.id, pane.scrollTop]);
  const before = app.querySelector(".row[aria-current]")?.id;
  const bar = h("header", null, h("a.brand", { href: "#" }, "clearcrew"), h("span.keys", null, "↑ ↓ move · / search"));
  app.replaceChildren(bar, h("main", null, content));
  document.title = [app.querySelector("h1")?.textContent, "clearcrew"].filter(Boolean).join(" · ");
  for (const [id, top] of scrolled) document.getElementById(id)?.scrollTo(0, top);
  const again = focused.id && document.getElementById(focused.id);
  if (again) again.focus({ preventScroll: true });
  if (again && caret != null) {
    again.value = typed;
    again.setSelectionRange(caret, caret);
  }
  const selected = app.querySelector(".row[aria-current]");
  if (selected?.id !== before) selected?.scrollIntoView({ block: "nearest" });
}

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  const picks = [...app.querySelectorAll(".pick")];
  if (event.key === "/") document.getElementById("search")?.focus();
  else if (step && picks.length && !event.target.closest(".detail")) {
    const current = picks.includes(event.target) ? event.target : app.querySelector(".row[aria-current]");
    const next = picks[picks.indexOf(current) + step];
    next?.focus();
    if (next?.matches(".row")) move(Object.fromEntries(new URLSearchParams(next.hash.slice(1))));
  } else return;
  event.preventDefault();
});
addEventListener("hashchange", draw);
draw();
