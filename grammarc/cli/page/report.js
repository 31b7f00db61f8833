// The list of examples. Only one page of them is in the document, so its size does not depend on the run's.
"use strict";

const PAGE = 50;
const [SURE, DOUBTFUL] = [0.9, 0.5]; // the confidences at which a quote's colour changes
const byId = (id) => document.getElementById(id);
const { outcomes, examples } = JSON.parse(byId("data").textContent);
const [search, outcome, match, order] = ["search", "outcome", "match", "order"].map(byId);
const rules = [...document.querySelectorAll(".rule")];
const number = (value) => value.toLocaleString("en");
let rule = null;
let shown = examples;
let start = 0;

// Strings among `children` become text nodes.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter((child) => child !== ""));
  return element;
}

function problems(example) {
  return (example.problems ?? []).map(({ line, column, message }) => `line ${line}, column ${column}: ${message}`);
}

function fix({ kind, position, old, new: written }) {
  return [kind, `at ${number(position)}: ${JSON.stringify(old)} → ${JSON.stringify(written)}`];
}

function citation({ path, text, source, start, end }) {
  return [`quote ${path}`, `${JSON.stringify(text)} at ${number(start)}–${number(end)} of ${source}`];
}

function confidence([pointer, probability]) {
  return [`confidence ${pointer}`.trim(), probability.toFixed(2)];
}

function searchable(example) {
  const { input, output, before, error, refusal, targets, fields } = example;
  const texts = [input, output, before, error, refusal, ...problems(example), ...targets, ...fields.map(([, value]) => value)];
  return (example.searchable ??= texts.join("\n").toLowerCase());
}

// `now`, with the stretch between its first and last change from `was` highlighted.
function changed(was, now) {
  const [a, b] = [[...was], [...now]];
  const most = Math.min(a.length, b.length);
  let head = 0;
  let tail = 0;
  while (head < most && a[head] === b[head]) head++;
  while (head + tail < most && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const part = (from, to) => b.slice(from, to).join("");
  const middle = part(head, b.length - tail);
  return [part(0, head), middle && make("mark", "", middle), part(b.length - tail)];
}

function trace(example) {
  const { ending } = example;
  const rows = example.trace.map(([step, output, g], index, steps) => {
    const label = ending && index === steps.length - 1 ? ending : number(step);
    const text = changed(index ? steps[index - 1][1] : output, output);
    return make("tr", "", make("td", "", label), make("td", "", number(g)), make("td", "text", ...text));
  });
  const table = make("table", "", make("tr", "", ...["step", "g", "output"].map((name) => make("th", "", name))));
  for (const row of rows) table.append(row);
  return table;
}

// One piece of a passage: plain, quoted, or in a stretch that failed.
function piece({ text, paths, confidence: probability, failed }) {
  const level = probability === undefined ? "" : probability >= SURE ? "sure" : probability >= DOUBTFUL ? "likely" : "doubtful";
  const element = paths ? make("mark", `quote ${level}`.trim(), text) : make("span", failed ? "unread" : "", text);
  if (paths) element.title = [...paths, ...(level ? [`confidence ${probability.toFixed(2)}`] : [])].join(" ").trim();
  else if (failed) element.title = failed;
  return element;
}

function passage(example) {
  const element = make("div", "passage");
  for (const each of example.passage ?? [{ text: example.input }]) element.append(piece(each));
  return element;
}

function findings(example) {
  const list = make("ol", "items");
  list.start = 0;
  for (const item of example.items) list.append(make("li", "text", item));
  return make("div", "more document", passage(example), list);
}

function more(example) {
  if (example.items) return findings(example);
  const facts = [
    ...(example.input ? [["input", example.passage ? passage(example) : example.input]] : []),
    ...example.fields,
    ...example.targets.map((target) => ["target", target]),
    ...(example.broken ?? []).map((line) => ["broke", line]),
    ...(example.citations ?? []).map(citation),
    ...Object.entries(example.confidence ?? {}).map(confidence),
    ...(example.fixes ? [["answer", example.output], ...example.fixes.map(fix)] : []),
  ];
  const list = make("dl", "", ...facts.flatMap(([name, value]) => [make("dt", "", name), make("dd", "text", value)]));
  return make("div", "more", list, example.trace ? trace(example) : "");
}

function status(example) {
  const notes = [];
  if (example.command === "check" && example.initial_g) notes.push(`g ${number(example.initial_g)}`);
  if (!example.command && example.initial_g) notes.push(`g ${number(example.initial_g)} → ${number(example.g)}`);
  if (example.steps) notes.push(`${number(example.steps)} step${example.steps === 1 ? "" : "s"}`);
  if (example.items) notes.push(`${number(example.items.length)} item${example.items.length === 1 ? "" : "s"}`);
  if (example.fixes) notes.push(`${number(example.fixes.length)} fix${example.fixes.length === 1 ? "" : "es"}`);
  if (example.truncated && example.outcome !== "cut_off") notes.push("cut off");
  if ("doubt" in example) notes.push(`confidence ${(1 - example.doubt).toFixed(2)}`);
  if (example.over_length) notes.push("over length");
  if ("right" in example) notes.push(example.right ? "right" : "wrong");
  const badge = make("span", `badge ${example.outcome}`, outcomes[example.outcome]);
  return make("div", "status", badge, make("small", "", notes.join(" · ")));
}

function failure({ start, end, refusal }) {
  return `characters ${number(start)} to ${number(end)}: ${refusal}`;
}

function row(example) {
  const name = example.items && example.fields.find(([field]) => field === "document")?.[1];
  const text = make("div", "error" in example ? "text error" : "text", name ?? example.error ?? example.output);
  if (example.difference) text.innerHTML = example.difference; // escaped by grammarc.diff_html
  const refusal = example.refusal ? [`${example.command ? "refused" : "why"}: ${example.refusal}`] : [];
  const faults = example.failures?.map(failure) ?? [...refusal, ...problems(example)];
  const list = faults.length ? make("ul", "problems", ...faults.map((fault) => make("li", "", fault))) : "";
  const middle = make("div", "", make("div", "input", example.input.slice(0, 400)), text, list);
  const summary = make("summary", "", make("span", "index", String(example.index)), middle, status(example));
  const details = make("details", "", summary);
  details.open = Boolean(example.items) && shown.length === 1;
  if (details.open) details.append(more(example));
  else summary.addEventListener("click", () => details.append(more(example)), { once: true });
  return details;
}

function show(from) {
  start = from;
  const page = shown.slice(start, start + PAGE);
  byId("list").replaceChildren(...(page.length ? page.map(row) : [make("p", "empty", "No example matches.")]));
  const range = page.length ? `${number(start + 1)}–${number(start + page.length)}` : "0";
  byId("count").textContent = `${range} of ${number(shown.length)}${rule === null ? "" : ` that broke ${rule}`}`;
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= shown.length;
}

function filter() {
  const query = search.value.toLowerCase();
  shown = examples.filter(
    (example) =>
      (!outcome.value || example.outcome === outcome.value) &&
      (!match.value || String(example.right) === match.value) &&
      (rule === null || example.broken?.includes(rule)) &&
      (!query || searchable(example).includes(query)),
  );
  if (order.value) shown.sort((a, b) => (b[order.value] ?? 0) - (a[order.value] ?? 0));
  for (const button of rules) button.setAttribute("aria-pressed", button.firstChild.textContent === rule);
  byId("clear").hidden = !(query || outcome.value || match.value || rule !== null);
  show(0);
}

function turn(by) {
  show(start + by);
  if (byId("examples").getBoundingClientRect().top < 0) byId("examples").scrollIntoView();
}

for (const [name, label] of Object.entries(outcomes)) {
  const count = examples.filter((example) => example.outcome === name).length;
  if (count) outcome.add(new Option(`${label[0].toUpperCase()}${label.slice(1)} (${number(count)})`, name));
}
match.hidden = !examples.some((example) => "right" in example);
for (const control of [search, outcome, match, order]) control.addEventListener("input", filter);
for (const button of rules) {
  button.addEventListener("click", () => {
    rule = button.firstChild.textContent === rule ? null : button.firstChild.textContent;
    filter();
    if (rule !== null) byId("examples").scrollIntoView();
  });
}
byId("clear").addEventListener("click", () => {
  search.value = outcome.value = match.value = "";
  rule = null;
  filter();
});
byId("previous").addEventListener("click", () => turn(-PAGE));
byId("next").addEventListener("click", () => turn(PAGE));
filter();
