// A case as a card: what the model saw, each side's replies, and what the checks said.

const SIGNS = { pass: "✓", fail: "✕", error: "?" };
const LONG_VALUE = 200; // characters

function card(row) {
  const { about, states } = row;
  const details = [about.category, states[0] === "broken" && about.mode, ...about.tags].filter(Boolean).join(" · ");
  const badges = states.map((state) => element("span", `badge ${state}`, state));
  const link = Object.assign(element("a", "", about.title), { href: addressOf({ comparison: view.comparison, case: about.id }) });
  return element(
    "article",
    "",
    element("h3", "", badges, link, element("span", "about", details)),
    about.vars.map(([name, value]) => given(name, value)),
    about.history.map(([role, text]) => given(`${role}, earlier`, text)),
    about.queries.map((_, number) => turn(row, number)),
    row.preference && preference(row),
    run(row),
    row.recheck && element("p", "about", row.recheck),
    overruling(row),
  );
}

function given(name, text) {
  const label = element("span", "about", `${name}: `);
  if (text.length <= LONG_VALUE) return element("p", "given", label, text);
  return element("details", "given", element("summary", "", label, `${text.slice(0, 80)}…`), element("pre", "", text));
}

function turn(row, number) {
  const words = row.sides.map(({ outcome }) => wordsOf(outcome.replies[number] ?? ""));
  const differ = words.length === 2 ? differences(...words) : [[]];
  const hasChanges = differ.some((flags) => flags.includes(true));
  const columns = row.sides.map(({ label, outcome }, n) => {
    const last = outcome.replies.length - 1;
    if (number > last) return element("div", "", element("div", "side", `${label}: not reached`));
    const isHere = (at) => (at ?? last) === number;
    const fails = outcome.isWorse || (outcome.status !== "pass" && (outcome.failures ?? []).some(([, , at]) => isHere(at)));
    const status = fails ? outcome.status : "pass";
    const reply = words[n].length ? marked(words[n], differ[n], hasChanges) : element("span", "about", "(no reply)");
    return element(
      "div",
      status,
      element("div", "side", `${SIGNS[status]} ${label}: ${outcome.isWorse ? "worse" : status}`),
      element("pre", hasChanges ? "compared" : "", reply),
      number === last && calls(row, n),
      findings(outcome, isHere),
    );
  });
  const attached = row.about.attachments[number].map(attachment);
  return [
    element("div", "query", row.about.queries[number]),
    attached.length && element("div", "attachments", attached),
    element("div", "replies", columns),
  ];
}

// What the judge said of the pair. Only a reason for "same" may come from the question with the replies swapped.
function preference({ preference: [verdict, reason], sides }) {
  const [label, tone] = data.preferences[verdict];
  const namesPlaces = !["same", "swayed"].includes(verdict) && /\b(first|second)\b/i.test(reason);
  const places = namesPlaces && element("span", "about", " (The judge saw the former reply first.)");
  const samples = sides.at(-1).outcome.samples && element("span", "about", " (This may be about another pair of samples.)");
  return element("p", `preference ${tone}`, element("b", "", label), " ", reason, places, samples);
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

function findings({ failures = [], opinions = [], review, overruled, samples }, isHere) {
  const line = (style, label, text) => element("p", style, element("b", "", label), " ", text);
  const isExplained = (check, at) => (check === "judge" && at !== null && opinions.length) || check === "review";
  return [
    failures.map(([check, message, at]) => isHere(at) && !isExplained(check, at) && line(`failure ${at === null ? "" : "fail"}`, `${check}:`, message)),
    opinions.map(
      ([criterion, passed, reason, at]) =>
        isHere(at) && line(passed ? "pass" : "failure fail", `judge says ${passed ? "yes" : "no"}:`, `${criterion} — ${reason}`),
    ),
    isHere(null) && [
      review && line(overruled ? "failure overruled" : "", overruled ? "overruled by a person:" : "a person agrees:", review),
      samples && element("p", "about", samples),
    ],
  ];
}

// Without a reason, the command asks for one.
function overruling({ about, sides }) {
  const { review, outcome } = sides.at(-1);
  if (!outcome.name) return null;
  const verdict = outcome.overruled ? "none" : outcome.status === "pass" ? "fail" : "pass";
  const reason = Object.assign(element("input", ""), { placeholder: "Why?", ariaLabel: "Your reason" });
  const command = () => {
    const why = reason.value.trim() && ` --reason='${reason.value.trim().replaceAll("'", "'\\''")}'`;
    return `${review} ${about.flag} --reply ${outcome.name} --verdict ${verdict}${why}`;
  };
  const [code, copy] = [element("code", "", command()), element("button", "copy", "Copy")];
  reason.addEventListener("input", () => ([code.textContent, copy.textContent] = [visible(command()), "Copy"]));
  copy.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(command());
      copy.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(code);
      copy.textContent = document.execCommand("copy") ? "Copied" : "Now press Ctrl-C";
    }
  });
  const label = outcome.overruled ? "To undo the overrule: " : "To overrule: ";
  return element("p", "command", element("span", "", label, code), !outcome.overruled && reason, copy);
}
