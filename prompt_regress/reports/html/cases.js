"use strict";
// Users' text only ever becomes text nodes. Only a page of cases is in the document, so 10,000 filter at once.
const PAGE = 50;
const MOST_PRINTED = 500;
const MOST_COMPARED = 400_000; // pairs of words; past that, all between the common start and end is marked
const ORDER = ["broken", "error", "fixed", "failing", "new", "passing"];
const SIGNS = { pass: "✓", fail: "✕", error: "?" };

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
let rows = [];
let matching = [];
let shown = 0;

function visible(text) {
  const spell = (character) => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0");
  return text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spell);
}

function element(tag, style, ...children) {
  const node = document.createElement(tag);
  node.className = style;
  for (const child of children.flat(2)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

function rowsOf(comparison) {
  const [broken, fixed, fresh, flaky] = ["broken", "fixed", "new", "flaky"].map(
    (key) => new Map(comparison[key].map((n, rank) => [n, rank])),
  );
  const rows = data.cases.map((about, n) => {
    const sides = [comparison.before, comparison.after]
      .filter((side) => side !== null)
      .map((side) => ({ ...data.sides[side], outcome: data.sides[side].outcomes[n] }))
      .filter((side) => side.outcome);
    const now = sides.at(-1).outcome;
    let state = now.status === "pass" ? "passing" : "failing";
    if (fresh.has(n)) state = "new";
    if (fixed.has(n)) state = "fixed";
    if (broken.has(n)) state = "broken";
    if (sides.some((side) => side.outcome.status === "error")) state = "error";
    const states = [
      state,
      flaky.has(n) && "flaky",
      state === "failing" && comparison.known.includes(about.category) && "known failure",
      sides.some((side) => side.outcome.overruled) && "overruled",
      about.heldOut && "held out",
    ].filter(Boolean);
    return { about, sides, states, recheck: comparison.rechecks[n], rank: broken.get(n) ?? n };
  });
  return rows.sort((a, b) => ORDER.indexOf(a.states[0]) - ORDER.indexOf(b.states[0]) || a.rank - b.rank);
}

function searchText({ about, sides }) {
  const found = sides.map(({ outcome }) => [outcome.replies, outcome.calls ?? [], outcome.failures ?? []]);
  return [about.title, about.category, about.mode, about.tags, about.queries, found].flat(4).join("\n").toLowerCase();
}

// For each of two lists of words, which are not in their longest common subsequence.
function differences(a, b) {
  let start = 0;
  let end = 0;
  while (start < Math.min(a.length, b.length) && a[start] === b[start]) start++;
  while (start + end < Math.min(a.length, b.length) && a.at(-1 - end) === b.at(-1 - end)) end++;
  const differ = [a, b].map((words) => words.map((_, n) => n >= start && n < words.length - end));
  const [height, width] = [a.length - start - end, b.length - start - end];
  if (!height || !width || height * width > MOST_COMPARED) return differ;

  const common = new Uint16Array((height + 1) * (width + 1));
  const at = (i, j) => i * (width + 1) + j;
  const same = (i, j) => a[start + i] === b[start + j];
  for (let i = height - 1; i >= 0; i--) {
    for (let j = width - 1; j >= 0; j--) {
      common[at(i, j)] = same(i, j) ? common[at(i + 1, j + 1)] + 1 : Math.max(common[at(i + 1, j)], common[at(i, j + 1)]);
    }
  }
  for (let i = 0, j = 0; i < height && j < width; ) {
    if (same(i, j)) differ[0][start + i++] = differ[1][start + j++] = false;
    else if (common[at(i + 1, j)] >= common[at(i, j + 1)]) i++;
    else j++;
  }
  return differ;
}

function marked(words, differ) {
  // A blank between two changed words belongs to the change.
  const isChanged = (n) => differ[n] || (!words[n].trim() && differ[n - 1] && differ[n + 1]);
  const runs = [];
  words.forEach((word, n) => {
    if (runs.at(-1)?.changed === Boolean(isChanged(n))) runs.at(-1).text += word;
    else runs.push({ changed: Boolean(isChanged(n)), text: word });
  });
  return runs.map((run) => (run.changed ? element("mark", "", run.text) : run.text));
}

function turn(row, number) {
  const isLast = number === row.about.queries.length - 1;
  const words = row.sides.map(
    ({ outcome }) => (outcome.replies[number] ?? "").match(/[\u2e80-\u9fff]|\d[\d.]*\d|(?:(?![\u2e80-\u9fff])[\p{L}\p{N}_])+|\s+|./gsu) ?? [],
  );
  const differ = words.length === 2 ? differences(...words) : [[]];
  const columns = row.sides.map(({ label, outcome }, n) =>
    element(
      "div",
      outcome.status,
      element("div", "side", isLast ? `${SIGNS[outcome.status]} ${label}: ${outcome.status}` : label),
      element("pre", "", words[n].length ? marked(words[n], differ[n]) : element("span", "about", "(no reply)")),
      isLast && calls(row, n),
      isLast && findings(outcome),
    ),
  );
  const attached = row.about.attachments[number].map(attachment);
  return [element("div", "query", row.about.queries[number]), attached.length && element("div", "attachments", attached), element("div", "replies", columns)];
}

function attachment([path, name]) {
  if (!data.images[name]) return element("code", "", path);
  return Object.assign(element("img", ""), { src: data.images[name], alt: path, title: path });
}

// One side's tool calls, with a mark on the first that the other side did not make.
function calls(row, side) {
  const lists = row.sides.map(({ outcome }) => outcome.calls ?? []);
  const [own, other] = [lists[side], lists.at(side - 1)];
  if (!own.length && !other.length) return null;
  const first = [...own, undefined].findIndex((call, n) => call !== other[n]);
  const lines = first === own.length ? [...own, own.length ? "no further call" : "no call"] : own;
  const items = lines.map((text, n) => element("li", "", n === first ? element("mark", "", text) : text));
  return element("div", "calls", element("div", "about", "Tool calls"), element("ol", "", items));
}

function findings({ failures = [], opinions = [], review, overruled, samples }) {
  const line = (style, label, text) => element("p", style, element("b", "", label), " ", text);
  const isExplained = ([check]) => (check === "judge" && opinions.length) || check === "review";
  return [
    ...failures.filter((failure) => !isExplained(failure)).map(([check, message]) => line("failure", `${check}:`, message)),
    ...opinions.map(([criterion, passed, reason]) =>
      line(passed ? "pass" : "failure fail", `judge says ${passed ? "yes" : "no"}:`, `${criterion} — ${reason}`),
    ),
    review && line(overruled ? "failure overruled" : "", overruled ? "overruled by a person:" : "a person agrees:", review),
    samples && element("p", "about", samples),
  ];
}

function card(row) {
  const { about, states } = row;
  const { review, outcome } = row.sides.at(-1);
  const verdict = outcome.status === "pass" ? "fail" : "pass";
  const command = `${review} ${about.flag} --reply ${outcome.name} --verdict ${verdict} --reason 'say why'`;
  const details = [about.category, states[0] === "broken" && about.mode, ...about.tags].filter(Boolean).join(" · ");
  return element(
    "article",
    "",
    element("h3", "", states.map((state) => element("span", `badge ${state}`, state)), about.title, element("span", "about", details)),
    about.queries.map((_, number) => turn(row, number)),
    row.recheck && element("p", "about", row.recheck),
    outcome.name && element("p", "command", "To overrule: ", element("code", "", command)),
  );
}

function showMore() {
  byId("cases").append(...matching.slice(shown, shown + PAGE).map(card));
  shown = Math.min(shown + PAGE, matching.length);
  byId("more").hidden = shown === matching.length;
  const [found, all] = [matching.length, rows.length].map((count) => count.toLocaleString("en"));
  byId("count").textContent = (found === all ? all : `${found} of ${all}`) + (shown < matching.length ? `, the first ${shown} shown` : "");
}

function filter() {
  const category = data.categories[byId("category").value];
  const state = byId("status").value;
  const search = byId("search").value.trim().toLowerCase();
  matching = rows.filter(
    (row) =>
      (category === undefined || row.about.category === category) &&
      (!state || row.states.includes(state)) &&
      (!search || (row.text ??= searchText(row)).includes(search)),
  );
  shown = 0;
  byId("cases").replaceChildren(matching.length ? "" : element("p", "about", "No case matches."));
  showMore();
}

function choose() {
  const chosen = byId("comparison").value;
  for (const section of document.querySelectorAll("[data-comparison]")) section.hidden = section.dataset.comparison !== chosen;
  rows = rowsOf(data.comparisons[chosen]);
  for (const option of byId("status").options) {
    option.disabled = Boolean(option.value) && !rows.some((row) => row.states.includes(option.value));
  }
  filter();
}

byId("comparison").addEventListener("change", choose);
for (const id of ["category", "status", "search"]) byId(id).addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
addEventListener("beforeprint", () => {
  while (shown < Math.min(matching.length, MOST_PRINTED)) showMore();
});
choose();
