// Where the tokens went, and what changed between two runs.

const KINDS = { role: "Role text", instructions: "Instructions", tools: "Tool schemas", input: "Inputs", context: "Context", history: "History", earlier_turns: "Earlier turns", output: "Output" };

async function costView(at, head) {
  const report = await ask("cost", { run: head.run_id });
  return { data: report, build: () => costPage(report) };
}

function costPage({ total, by_agent, retries, corrections }) {
  if (!tokens(total)) return h("div.empty", null, h("p", null, total.calls ? "The model reported no usage." : "This run made no model call."));
  const amount = (row, kind) => (kind === "output" ? row.output_tokens : row.input_split[kind]) ?? 0;
  const percent = (part, whole) => `${Math.round((100 * (part ?? 0)) / (whole || 1))}%`;
  const bar = (row, kinds, most) => h("div.stack", null, kinds.map((kind) =>
    h(`span.fill.${kind}`, { style: { width: `${(100 * amount(row, kind)) / most}%` }, title: `${KINDS[kind]}: ${number(amount(row, kind))}` })));
  const kinds = Object.keys(KINDS).filter((kind) => amount(total, kind));
  const figure = (value, label) => h("div", null, h("b", null, value), h("span.faint", null, label));
  return h("div.page", null,
    h("div.figures", null,
      figure(number(tokens(total)), "tokens"), figure(dollars(total.usd), total.unknown_price ? `${counted(total.unknown_price, "call")} not priced` : "cost"),
      figure(percent(total.repeated_tokens, total.input_tokens), "of input repeated"), figure(percent(total.cached_tokens, total.input_tokens), "of input cached"),
      figure(percent(tokens(retries) + tokens(corrections), tokens(total)), "on retries and corrections")),
    h("h3", null, "By kind of text"),
    table(["Kind", "", ">Tokens", ">Share"], kinds.map((kind) => [
      [h(`span.dot.fill.${kind}`), " ", KINDS[kind]], bar(total, [kind], Math.max(...kinds.map((k) => amount(total, k)))),
      number(amount(total, kind)), percent(amount(total, kind), tokens(total))])),
    h("h3", null, "By agent"),
    table(["Agent", "", ">Calls", ">Tokens", ">Cost", ">Time"], by_agent.map((row) => [
      row.name ?? "code", bar(row, kinds, tokens(by_agent[0])), number(row.calls), number(tokens(row)), dollars(row.usd), duration(row.ms)])),
    h("p.faint", null, "Totals are as the provider reported them. Their split by kind is estimated from characters."));
}

async function compareView(at, head) {
  const [other, changes] = await Promise.all([ask("head", { run: at.other }), ask("compare", { run: head.run_id, other: at.other })]);
  return { data: changes, build: () => comparePage([head, other], changes) };
}

function comparePage(runs, { same, changed, growth, answer, prompts }) {
  const side = (diff, hidden) => h("pre", null, diff.filter(([kind]) => kind !== hidden).map(([kind, text]) => h({ same: "span", gone: "del", come: "ins" }[kind], null, text)));
  const pair = (diff) => h("div.pair", null, side(diff, "come"), side(diff, "gone"));
  const card = (run) => h("div.card", null, link({ run: run.run_id }, h("b", null, run.name), " ", h("code", null, run.run_id)), " ", status(run.status), h("p.faint", null, summary(run)));
  const only = (prompt) => (prompt.before && prompt.after ? "" : ` (only in the ${prompt.before ? "first" : "second"} run)`);
  return h("div.page", null,
    h("div.pair", null, runs.map(card)),
    growth.length > 0 && [h("h3", null, "Tokens that changed"), table(["Agent", "Kind", ">First", ">Second", ">Change"], growth.slice(0, 8).map((row) => [
      row.agent ?? "code", KINDS[row.kind], number(row.before), number(row.after), (row.change > 0 ? "+" : "") + number(row.change)]))],
    h("h3", null, "Answers"), pair(answer),
    h("h3", null, `Prompts: ${number(changed)} changed, ${number(same)} the same`),
    prompts.map((prompt) => [h("p.caption", null, `${prompt.agent ?? "code"}, call ${prompt.call}${prompt.task ? `, task ${prompt.task}` : ""}${only(prompt)}`), pair(prompt.diff)]));
}
