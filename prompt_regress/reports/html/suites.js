"use strict";
// Only one suite is in the document at a time, so that its ids are unique. The address starts with its name.
{
  const named = () => [...new URLSearchParams(location.hash.slice(1))].find(([, value]) => !value)?.[0];
  const first = named();
  const chosen = document.getElementById(`suite-${first}`);
  if (chosen) document.getElementById("suite").replaceChildren(chosen.content);
  addEventListener("hashchange", () => named() !== first && location.reload());
}
