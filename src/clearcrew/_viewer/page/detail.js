// One span: its findings, its texts and, for a call, the exact messages.

const ORIGINS = { role: "role", instructions: "task", library: "clearcrew's wording", input: "input", context: "context", history: "earlier turn", tool: "tool result", assistant: "earlier reply" };
const STANDINGS = { facts: "Fact", suspicions: "Suspicion", recovered: "Put right" };

function detailPane(run, span, messages, page) {
  const figures = [
    ["Agent", span.agent], ["Task", span.task], ["Depth", span.depth || null], ["Time", duration(span.ms)],
    ["Model", span.kind === "call" ? span.name : null],
    ["Tokens", span.input_tokens == null ? null : `${number(span.input_tokens)} in, ${number(span.output_tokens)} out`],
    ["Cost", span.usd == null ? null : dollars(span.usd)],
  ].filter(([, value]) => value);
  return h("article.detail", { id: `detail-${span.span_id}`, tabindex: 0, "aria-label": "Selected span" },
    h("h2", null, h("span.faint", null, span.kind === "call" ? "" : `${span.kind} `), spanTitle(span), " ", status(span.status)),
    h("dl", null, figures.map(([name, value]) => h("div", null, h("dt", null, name), h("dd", null, value)))),
    span.findings.map(findingCard),
    span.reason && !["failed", "delegation"].some((word) => [span.status, span.kind].includes(word)) && [h("h3", null, "Reason"), h("p.reason", null, span.reason)],
    span.skipped.length > 0 && [h("h3", null, "Skipped"), h("p.links", null, span.skipped.map((s) => link({ run, span: s.span_id }, s.name)))],
    span.length && [h("h3", null, "What it saw"), messagePage(run, span, messages, page)],
    span.texts.map((text) => [h("h3", null, text.label), h("pre", null, longText(run, text))]),
    span.kind === "call" && span.attempts.length > 0 && [h("h3", null, "Attempts"), span.attempts.map((attempt) => attemptRow(run, span, attempt))]);
}

function findingCard({ standing, layer, code, message, fix }) {
  return h(`div.finding.${standing}`, null,
    h("b", null, `${layer}/${code}`), h("span.faint", null, ` ${STANDINGS[standing]}`), h("p", null, message), h("p.faint", null, fix));
}

function messagePage(run, span, messages, page) {
  const onclick = async ({ target }) => {
    target.disabled = true;
    const earlier = await ask("messages", { run, conversation: span.conversation, page: page - 1 });
    target.replaceWith(...messagePage(run, span, earlier, page - 1));
  };
  const sent = messages.filter((message) => message.position < span.length).map((message) => messageCard(run, message));
  return page > 0 ? [h("button", { onclick }, `Show earlier messages (${messages[0].position} more)`), ...sent] : sent;
}

function messageCard(run, { role, parts }) {
  // The library's wording has no label. A persona or a task, which inputs may cut into pieces, has one.
  const first = parts.find((part) => part.kind !== "library");
  const persona = parts.find((part) => part.kind === "role");
  const marked = parts.map((part) => {
    const origin = [ORIGINS[part.kind] ?? part.kind, part.source].filter(Boolean).join(": ");
    const isLabelled = part === first || part === persona || !["library", "instructions", "role"].includes(part.kind);
    return h(`span.part.${part.kind}`, { title: origin, "data-origin": isLabelled && origin }, longText(run, part));
  });
  return h("div.message", null, h("div.who", null, role), h("pre", null, marked));
}

function attemptRow(run, span, attempt) {
  const ontoggle = async ({ target }) => {
    if (!target.open || target.children.length > 1) return;
    const [sent, got] = await ask("raw", { run, id: span.span_id, attempt: attempt.n });
    target.append(h("h3", null, "Raw request"), h("pre", null, longText(run, sent)), h("h3", null, "Raw reply"), h("pre", null, longText(run, got)));
  };
  return h("details", { ontoggle },
    h("summary", null, `Attempt ${attempt.attempt} `, status(attempt.status), h("span.faint", null, ` ${duration(attempt.ms)} ${attempt.error ?? attempt.repairs ?? "· raw request and reply"}`)));
}
