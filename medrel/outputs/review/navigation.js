// A note among the others: it opens at the mention asked for, and passes the filters on.

// What a note's page is told of its place among the index's results.
const NO_PLACE = { mention: null, result: null, results: null, first: null, near: null };

function withOwnFilters() {
  const onPage = new Set(all(".type input").map((input) => input.value));
  const elsewhere = hiddenTypes().filter((type) => !onPage.has(type));
  const unticked = all(".type input:not(:checked)").map((input) => input.value);
  return changed(address(), {
    hide: [...elsewhere, ...unticked].join("\t"),
    threshold: $("#threshold").value,
    ...($("#errors") && { only: $("#errors").checked ? "errors" : null }),
  });
}

const hiddenTypes = () => address().get("hide")?.split("\t") ?? [];

// Next and Previous follow the index's results. Beyond those in the address, the index is asked.
function pointLinks() {
  const here = withOwnFilters();
  const filters = changed(here, NO_PLACE);
  const index = $("[rel=index]");
  index.href = `index.html#${changed(filters, { from: index.dataset.number })}`;
  const [result, results, first] = ["result", "results", "first"].map((name) => +here.get(name));
  if (results) $("#position").textContent = `Result ${numeral(result + 1)} of ${numeral(results)}`;
  for (const [link, position] of [
    [$("[rel=prev]"), result - 1],
    [$("[rel=next]"), result + 1],
  ]) {
    if (results) {
      const [note, mention] = here.get("near")?.split("_")[position - first]?.split(".") ?? [];
      link.hidden = position < 0 || position >= results;
      link.href = note
        ? `note-${+note}.html#${changed(here, { result: position, mention })}`
        : `index.html#${changed(filters, { open: position })}`;
    } else if (!link.hidden) {
      link.hash = filters;
    }
  }
}

function arrive() {
  const given = address();
  const mention = mentions.get(given.get("mention"));
  // No filter may hide what the reader came for.
  const threshold = given.get("threshold") ?? given.get("probability") ?? 0;
  $("#threshold").value = Math.min(threshold, Math.floor((mention?.score ?? 1) * 100 + 1e-6) / 100);
  for (const input of all(".type input")) {
    input.checked = input.value === mention?.type || !hiddenTypes().includes(input.value);
  }
  if ($("#errors")) $("#errors").checked = given.has("only");
  filter();
  pointLinks();
  if (mention) {
    history.scrollRestoration = "manual";
    selectInNote(mention);
    mention.tag.focus({ preventScroll: true, focusVisible: false });
    mention.marks[0].scrollIntoView({ block: "center" });
  }
}

if ($("[rel=index]")) {
  $("header").addEventListener("input", pointLinks);
  $("header").addEventListener("change", () =>
    history.replaceState(null, "", `#${withOwnFilters()}`),
  );
  onKey((key) => {
    const relation = { n: "next", p: "prev", i: "index" }[key];
    if (relation) $(`[rel=${relation}]:not([hidden])`)?.click();
  });
  addEventListener("hashchange", arrive);
  arrive();
} else {
  filter();
}
