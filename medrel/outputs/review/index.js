// The index's form and table. Only one page of notes is ever in the document, so it stays quick.
const PAGE_SIZE = 50;
const ROWS_SHOWN = { unfiltered: 4, most: 20 };
const NEIGHBOURS = 20; // How many results on each side a note's page is told of.
const MOST_CHOICES = 30; // An attribute with more values than this is searched, not chosen.
const MOST_SUGGESTIONS = 2000;
const form = $("form");
let filters, query, results, page, saving;

const isEvent = ({ term }) => term.role === "event";
const isFound = ({ term }) => term.found.length > 0;
const span = (className, ...children) => element("span", { className }, ...children);
const badges = (items) => items.flatMap(([text, style]) => [" ", span(`badge ${style}`, text)]);
const counted = (n, noun) => `${numeral(n)} ${noun}${n === 1 ? "" : "s"}`;

// The form's choices are those that occur in these notes.
function addChoices() {
  const seen = new Map();
  for (const { attributes, role } of terms) {
    for (const [name, value] of attributes) {
      if (!seen.has(name)) seen.set(name, { values: new Set(), ofDrugs: role === "drug" });
      seen.get(name).values.add(value);
    }
  }
  const choices = [...seen].filter(([, { values }]) => values.size <= MOST_CHOICES);
  for (const [name, { values, ofDrugs }] of choices.slice(0, 12)) {
    const usual = Object.hasOwn(settings.plainAttributes, name)
      ? settings.plainAttributes[name]
      : [];
    const ordered = new Set([...usual.filter((value) => values.has(value)), ...[...values].sort()]);
    const options = [...ordered].map((value) => new Option(value.replaceAll("_", " "), value));
    const select = element(
      "select",
      { name: `attribute.${name}` },
      new Option("any", ""),
      ...options,
    );
    const label = span("", name.charAt(0).toUpperCase() + name.slice(1));
    $(ofDrugs ? "#event-field" : "#with-field").before(
      element("label", { className: "field" }, label, select),
    );
  }
  if (!drugs.some((term) => term.attributes.size)) $("[data-cell=status]").remove();

  const suggest = (list, names) => {
    const commonest = [...Map.groupBy(names, (name) => name)].sort(
      (a, b) => b[1].length - a[1].length,
    );
    const kept = commonest.slice(0, MOST_SUGGESTIONS).map(([name]) => name);
    list.append(
      ...kept.sort(new Intl.Collator("en").compare).map((value) => element("option", { value })),
    );
  };
  const namesOf = ({ ingredients, classes, names }) => [...ingredients, ...classes, names[0]];
  suggest(
    $("#ingredients"),
    drugs.flatMap(namesOf).map((name) => drugNames.get(fold(name)) ?? name),
  );
  suggest(
    $("#events"),
    terms.filter((term) => term.role === "event").map((term) => term.names[0]),
  );
}

// Doses and routes would crowd the list, so they appear only when asked for or in error.
function isListed(mention) {
  const { role, meets, errors } = mention.term;
  const isUsual = role !== "other" || !settings.hasRoles || !settings.hasLinks;
  return isUsual || meets > 0 || errors.length > 0 || isFound(mention);
}

// A folded stop or allergy would leave the medication list's "active" as the last word.
const isAlert = ({ term }) => ["stopped", "allergy"].includes(term.attributes.get("status"));

// A result's rows as the table lists them: repeats once, and events that happened first.
function listed({ rows }) {
  const keyOf = (row) =>
    JSON.stringify(row.map(({ term }) => [term.names[0], term.column, term.badges, term.errors]));
  const shown = rows
    .map(([head, ...linked]) => [head, ...linked.filter(isListed)])
    .filter((row) => row.some(isListed));
  // A bare mention adds nothing to a row that says more of the same drug and status.
  const fuller = new Map(
    shown.filter((row) => row.length > 1).map((row) => [keyOf([row[0]]), row]),
  );
  const distinct = new Map();
  for (const own of shown) {
    const row = fuller.get(keyOf(own)) ?? own;
    const key = keyOf(row);
    if (!distinct.has(key)) distinct.set(key, { row, times: 0 });
    distinct.get(key).times += 1;
  }
  const rank = ({ row }) => Math.max(...row.map((m) => (isEvent(m) ? 2 + m.term.happened : +isAlert(m))));
  return [...distinct.values()].sort((a, b) => rank(b) - rank(a));
}

// The mention that a result opens at: the one that the reader asked for.
function target(result) {
  const row = query.isEmpty ? undefined : listed(result)[0]?.row;
  if (!row || (!query.conditions.length && !row.some(isFound))) return undefined;
  return row.find(isFound) ?? row.findLast(({ term }) => term.meets) ?? row[0];
}

// A note's address also names the results around it, which its Next and Previous follow.
function addressOf(position) {
  if (query.isEmpty) return filters;
  const first = Math.max(position - NEIGHBOURS, 0);
  const around = results.slice(first, position + NEIGHBOURS + 1);
  const near = around
    .map((r) => (r.step ??= `${r.note.number}.${target(r)?.number ?? ""}`))
    .join("_");
  return changed(filters, { result: position, results: results.length, first, near });
}

const hrefOf = (note, place, mention) =>
  `note-${note.number}.html#${changed(place, { mention: mention?.number })}`;

function finding(mention, href, shown = [...mention.term.badges, ...mention.term.errors]) {
  const { term, score } = mention;
  const look = [term.happened ? term.role : "unreal", term.isMissed ? "missed" : ""];
  const node = element("div", { className: `finding ${look.join(" ")}` });
  if (term.role === "other") node.append(span("remark", term.column), " ");
  node.append(
    element(
      "a",
      { href: href(mention), className: isFound(mention) ? "words found" : "words" },
      term.words,
    ),
  );
  node.append(...badges(shown));
  if (term.role === "event" && score !== null)
    node.append(" ", span("probability", (score / 1000).toFixed(2)));
  return node;
}

function tableRow({ row, times }, href) {
  const [head] = row;
  const cells = { drug: [], status: [], events: [], others: [] };
  const isOwn = head.term.role === "drug" || !(isEvent(head) || settings.hasDrugs);
  if (isOwn) {
    const isCorrection = ([, style]) => style.endsWith("wrong");
    const inStatus = head.term.role === "drug" && columns.includes("status");
    cells.drug.push(
      finding(head, href, inStatus ? head.term.errors.filter((b) => !isCorrection(b)) : undefined),
    );
    if (inStatus)
      cells.status = badges([...head.term.badges, ...head.term.errors.filter(isCorrection)]);
    if (times > 1) cells.drug[0].append(" ", span("remark", `×${times}`));
    if (head.term.meaning) cells.drug[0].append(" ", span("remark meaning", head.term.meaning));
  } else if (settings.hasLinks) {
    cells.drug.push(span("remark", "no drug linked"));
  }
  for (const mention of isOwn ? row.slice(1) : row) {
    cells[isEvent(mention) && columns.includes("events") ? "events" : "others"].push(
      finding(mention, href),
    );
  }
  return element(
    "tr",
    { className: "row" },
    ...columns.map((name) => element("td", {}, ...cells[name])),
  );
}

function noteGroup(result, position) {
  const { note } = result;
  const place = addressOf(position);
  const href = (mention) => hrefOf(note, place, mention);
  const across = (name, ...children) =>
    element("tr", {}, element(name, { colSpan: columns.length }, ...children));
  const kept = note.kept.flatMap((value, n) =>
    value ? [" ", span("kept", `${settings.kept[n]} `, element("b", {}, value))] : [],
  );
  const title = element("a", { href: href(target(result)) }, `Note ${note.id}`);
  const heading = across("th", title, ...kept, " ", span("remark tally", note.remark));
  heading.firstChild.scope = "rowgroup";

  const rows = listed(result);
  const urgent = rows.filter(({ row }) => row.some(isEvent) || row.some(isAlert)).length;
  let limit = Math.min(
    query.isEmpty ? Math.max(urgent, ROWS_SHOWN.unfiltered) : Infinity,
    ROWS_SHOWN.most,
  );
  if (rows.length === limit + 1) limit += 1;
  const group = element("tbody", { id: `note-${note.number}` }, heading);
  group.append(...rows.slice(0, limit).map((row) => tableRow(row, href)));
  if (!rows.length) group.append(across("td", span("remark", "Nothing to list")));
  if (rows.length > limit) {
    const more = element(
      "button",
      { type: "button", className: "more" },
      `Show ${numeral(rows.length - limit)} more`,
    );
    group.append(across("td", more));
    more.addEventListener("click", () => {
      group.lastChild.remove();
      for (const row of rows.slice(limit)) group.append(tableRow(row, href));
      group.rows[limit + 1].querySelector("a").focus();
    });
  }
  return group;
}

// What was asked, in words, so that "either" is never taken for "both".
function describe() {
  const quoted = (items, joiner) => items.map((item) => `“${item}”`).join(` ${joiner} `);
  const { words, needsAll, ingredients, events } = query;
  const lead =
    words.length < 2
      ? ""
      : words.length === 2
        ? needsAll
          ? "both "
          : "either "
        : needsAll
          ? "all of "
          : "any of ";
  const parts = [
    words.length && lead + quoted(words, needsAll ? "and" : "or"),
    ingredients.length && `the drug ${quoted(ingredients, "or")}`,
    events.length && `the event ${quoted(events, "or")}`,
  ].filter(Boolean);
  $("#count").textContent =
    (query.isEmpty ? "" : `${numeral(results.length)} of `) + counted(notes.length, "note");
  $("#asked").textContent = parts.length ? `with ${parts.join("; ")}` : "";

  const totals = { drugs: 0, happened: 0, other: 0 };
  for (const { rows } of results) {
    const events = new Set(); // One event may be linked to several drugs.
    for (const row of rows) {
      for (const { term, number } of row) {
        if (term.isMissed) continue;
        if (term.role === "drug") totals.drugs += 1;
        if (term.role !== "event" || events.has(number)) continue;
        events.add(number);
        totals[term.happened ? "happened" : "other"] += 1;
      }
    }
  }
  $("#totals").textContent = [
    settings.hasDrugs && counted(totals.drugs, "drug mention"),
    columns.includes("events") && counted(totals.happened, "adverse event"),
    totals.other && `${counted(totals.other, "event")} that did not happen`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function filter() {
  const chosen = [...new FormData(form)].filter(
    ([name, value]) => value && (name !== "probability" || +value),
  );
  filters = changed(chosen, { hide: address().get("hide") }); // The types unticked on notes' pages.
  query = queryOf(filters);
  results = resultsOf(query);
  $("#shown-threshold").value = (query.threshold / 1000).toFixed(2);
  $("#clear").hidden = query.isEmpty;
  describe();
}

function save(changes) {
  clearTimeout(saving);
  history.replaceState(
    null,
    "",
    `#${changed(filters, { page: page ? page + 1 : null, ...changes })}`,
  );
}

function show(wanted) {
  const last = Math.max(Math.ceil(results.length / PAGE_SIZE) - 1, 0);
  page = Math.min(Math.max(Math.floor(wanted) || 0, 0), last);
  const first = page * PAGE_SIZE;
  const groups = results
    .slice(first, first + PAGE_SIZE)
    .map((result, n) => noteGroup(result, first + n));
  $("table").replaceChildren($("thead"), ...groups);
  $("table").hidden = !results.length;
  $("main nav").hidden = !last;
  Object.assign($("#page"), { value: page + 1, max: last + 1 });
  $("#pages").textContent = `of ${numeral(last + 1)}`;
  $("#back").disabled = page === 0;
  $("#forward").disabled = page === last;
  // Browsers limit how often an address may change, and a slider would pass the limit.
  clearTimeout(saving);
  saving = setTimeout(save, 200);
}

function turnTo(wanted) {
  show(wanted);
  $("#summary").scrollIntoView();
  $("tbody a")?.focus({ preventScroll: true });
}

// Take up the address: its filters, and the note that the reader has come from or is going to.
function restore() {
  const given = address();
  for (const field of form.querySelectorAll("[name]")) {
    if (field.type === "checkbox") field.checked = given.has(field.name);
    else field.value = given.get(field.name) ?? (field.type === "range" ? 0 : "");
  }
  filter();
  const next = results[given.get("open")];
  if (next) {
    const place = changed(addressOf(+given.get("open")), {
      threshold: given.get("threshold"),
      only: given.get("only"),
    });
    return location.replace(hrefOf(next.note, place, target(next)));
  }
  const position = results.findIndex(({ note }) => note.number === +given.get("from"));
  show(position < 0 ? given.get("page") - 1 : position / PAGE_SIZE);
  if (position >= 0) {
    const group = $(`#note-${results[position].note.number}`);
    group.classList.add("latest");
    group.querySelector("a").focus({ preventScroll: true });
    group.rows[0].scrollIntoView({ block: "center" });
  }
}

addChoices();
$("#unasserted").hidden = terms.every(
  (term) => term.role !== "event" || term.attributes.has("assertion"),
);
const columns = all("thead th").map((th) => th.dataset.cell);
form.addEventListener("input", ({ target }) => {
  const typed =
    target.name === "search" && target.value.replace(/".*?("|$)/g, "").match(/\s(and|or)\s/i);
  if (typed) form.elements.match.value = typed[1].toLowerCase() === "and" ? "all" : "";
  filter();
  show(0);
});
form.addEventListener("submit", (event) => event.preventDefault());
$("#clear").addEventListener("click", () => (form.reset(), filter(), show(0)));
$("#back").addEventListener("click", () => turnTo(page - 1));
$("#forward").addEventListener("click", () => turnTo(page + 1));
$("#page").addEventListener("change", () => turnTo($("#page").value - 1));
$("table").addEventListener("click", ({ target }) => {
  if (target.matches("a")) save({ from: target.closest("tbody").id.slice("note-".length) });
});
onKey((key, event) => {
  if (key === "/") {
    event.preventDefault();
    form.elements.search.focus();
  }
  if (key === "n" || key === "p") turnTo(page + (key === "n" ? 1 : -1));
});
history.scrollRestoration = "manual";
addEventListener("hashchange", restore);
restore();
