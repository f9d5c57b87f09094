"use strict";
// Users' text only ever becomes text nodes.

const MOST_EDITS = 2000; // between two replies; past that, all between their common start and end is marked
const CONTEXT = 80; // characters that stay in sight on each side of a change

function visible(text) {
  const spell = (character) => "\\u" + character.charCodeAt(0).toString(16).padStart(4, "0");
  return text.replace(/[\0-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g, spell);
}

function element(tag, style, ...children) {
  const node = document.createElement(tag);
  node.className = style;
  for (const child of children.flat(Infinity)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

function wordsOf(text) {
  return text.match(/[\u2e80-\u9fff]|\d[\d.]*\d|(?:(?![\u2e80-\u9fff])[\p{L}\p{N}_])+|\s+|./gsu) ?? [];
}

// For each of two lists of words, which of them a shortest edit changes (Myers).
function differences(a, b) {
  let start = 0;
  let end = 0;
  while (start < Math.min(a.length, b.length) && a[start] === b[start]) start++;
  while (start + end < Math.min(a.length, b.length) && a.at(-1 - end) === b.at(-1 - end)) end++;
  const [ours, theirs] = [a, b].map((words) => words.slice(start, words.length - end));
  const rounds = furthestReaches(ours, theirs);
  if (!rounds) return [a, b].map((words) => words.map((_, n) => n >= start && n < words.length - end));
  const differ = [a, b].map((words) => words.map(() => false));
  for (let edits = rounds.length - 1, diagonal = ours.length - theirs.length; edits > 0; edits--) {
    const isInsertion = comesByInsertion(rounds[edits - 1], diagonal, edits);
    diagonal += isInsertion ? 1 : -1;
    const x = rounds[edits - 1][diagonal + edits - 1];
    differ[Number(isInsertion)][start + (isInsertion ? x - diagonal : x)] = true;
  }
  return differ;
}

// After each number of edits, how far into `a` each diagonal gets. Diagonal k of round d stands at k + d.
function furthestReaches(a, b) {
  const rounds = [];
  for (let edits = 0; edits <= MOST_EDITS; edits++) {
    const [before, reach] = [rounds.at(-1), new Int32Array(2 * edits + 1)];
    rounds.push(reach);
    for (let diagonal = -edits; diagonal <= edits; diagonal += 2) {
      let x = 0;
      if (edits) x = comesByInsertion(before, diagonal, edits) ? before[diagonal + edits] : before[diagonal + edits - 2] + 1;
      while (x < a.length && x - diagonal < b.length && a[x] === b[x - diagonal]) x++;
      reach[diagonal + edits] = x;
      if (x >= a.length && x - diagonal >= b.length) return rounds;
    }
  }
  return null;
}

function comesByInsertion(before, diagonal, edits) {
  return diagonal === -edits || (diagonal !== edits && before[diagonal + edits - 2] < before[diagonal + edits]);
}

// The words with their changes marked, and the long stretches between those folded.
function marked(words, differ, folds) {
  // A blank between two changed words belongs to the change.
  const isChanged = (n) => Boolean(differ[n] || (!words[n].trim() && differ[n - 1] && differ[n + 1]));
  const runs = [];
  words.forEach((word, n) => {
    if (runs.at(-1)?.changed === isChanged(n)) runs.at(-1).words.push(word);
    else runs.push({ changed: isChanged(n), words: [word] });
  });
  return runs.map((run, n) => {
    if (run.changed) return element("mark", "", run.words.join(""));
    return folds ? folded(run.words, n > 0 || runs.length === 1, n < runs.length - 1) : run.words.join("");
  });
}

function folded(words, keepsStart, keepsEnd) {
  const fitting = (some) => {
    let length = 0;
    return some.filter((word) => (length += word.length) <= CONTEXT).length;
  };
  const from = keepsStart ? fitting(words) : 0;
  const to = words.length - (keepsEnd ? fitting([...words].reverse()) : 0);
  const middle = words.slice(from, to).join("");
  if (middle.length < 2 * CONTEXT) return words.join("");
  const fold = element("button", "fold", `${middle.length.toLocaleString("en")} more characters`);
  fold.addEventListener("click", () => {
    const text = Object.assign(element("span", "unfolded", middle), { tabIndex: -1 });
    fold.replaceWith(text);
    text.focus({ preventScroll: true });
  });
  return [words.slice(0, from).join(""), fold, words.slice(to).join("")];
}
