// The index's data, as index.py writes it, and which of it passes the filters.
const settings = JSON.parse($("#settings").textContent);
const fold = (text) => text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "");
const terms = [];
const notes = [];

function readTerm([
  words,
  column,
  role,
  happened,
  ingredients,
  classes,
  meaning,
  pairs,
  badges,
  errors,
]) {
  const names = [words, ...ingredients, ...classes].map(fold);
  // A status has its own filter, and "IV" should not find every active drug.
  const values = pairs.filter(([name]) => !Object.hasOwn(settings.plainAttributes, name));
  const text = [...names, ...values.map(([, value]) => fold(value))].join("\n");
  const isMissed = errors.some(([, style]) => style.endsWith("missed"));
  const attributes = new Map(pairs);
  const shown = { words, column, role, happened, ingredients, classes, meaning, badges, errors };
  return { ...shown, names, text, attributes, isMissed, passes: true, meets: 0, found: [] };
}

for (const script of all(".batch")) {
  const batch = JSON.parse(script.textContent);
  script.remove();
  const own = batch.terms.map(readTerm);
  own.forEach((term) => terms.push(term));
  for (const [id, kept, remark, packed] of batch.notes) {
    const rows = packed.map((row) =>
      row.map(([term, number, score]) => ({ term: own[term], number, score })),
    );
    const text = fold([id, ...kept].join("\n"));
    notes.push({ number: notes.length + 1, id, kept, remark, text, rows });
  }
}

// Each name that the ingredient box knows, with what it stands for: a brand for its ingredient.
const drugNames = new Map();
const drugs = terms.filter((term) => term.role === "drug");
for (const { names, ingredients } of drugs) {
  if (ingredients.length === 1) drugNames.set(names[0], ingredients[0]);
}
for (const { ingredients, classes } of drugs) {
  for (const name of [...ingredients, ...classes]) drugNames.set(fold(name), name);
}

// "rash, hives or itch" is three alternatives. A known name keeps its commas.
function alternatives(text, known = new Map()) {
  const tidy = (part) => part.trim().replace(/\s+/g, " ");
  const parts = text.split(/;|\sor\s/i).map(tidy);
  return parts
    .flatMap((part) => (known.has(fold(part)) ? [part] : part.split(",").map(tidy)))
    .filter(Boolean)
    .map((part) => known.get(fold(part)) ?? part);
}

function searchWords(text) {
  const found = [...text.matchAll(/["“”]([^"“”]*)["“”]?|[^\s,;"“”]+/g)];
  const words = found.filter(([whole]) => !/^(and|or)$/i.test(whole));
  return words.map(([whole, quoted]) => (quoted ?? whole).trim()).filter(Boolean);
}

// The filters in an address, as `resultsOf` takes them.
function queryOf(parameters) {
  const get = (name) => parameters.get(name) ?? "";
  const attributes = [...parameters].filter(([name]) => name.startsWith("attribute."));
  const query = {
    ingredients: alternatives(get("ingredient"), drugNames),
    events: alternatives(get("event")),
    attributes: attributes.map(([name, value]) => [name.slice("attribute.".length), value]),
    column: get("with"),
    errorsOnly: Boolean(get("errors")),
    words: searchWords(get("search")),
    needsAll: get("match") === "all",
    threshold: Math.round(get("probability") * 1000),
  };
  query.conditions = conditionsOf(query);
  query.isEmpty = !query.conditions.length && !query.words.length && !query.threshold;
  return query;
}

// A row needs a mention that `meets` each condition. Mentions that a condition is `about`, and
// that fail it, leave their row: so "cough" and "present" must hold of one and the same event.
function conditionsOf({ ingredients, events, attributes, column, errorsOnly }) {
  const conditions = [];
  const add = (about, meets) => conditions.push({ about, meets });
  const isEvent = (term) => term.role === "event";
  if (errorsOnly)
    add(
      () => false,
      (term) => term.errors.length > 0,
    );
  if (events.length) {
    const wanted = events.map(fold);
    add(isEvent, (term) => isEvent(term) && wanted.some((words) => term.names[0].includes(words)));
  }
  if (column) {
    const ofEvents = settings.eventColumns.includes(column);
    add(
      (term) => ofEvents && isEvent(term),
      (term) => term.column === column,
    );
  }
  for (const [name, value] of attributes) {
    add(
      (term) => term.attributes.has(name),
      (term) => term.attributes.get(name) === value,
    );
  }
  if (ingredients.length) {
    // Only from the start of a word: nystatin is no statin, and escitalopram is not citalopram.
    const spaced = (name) => ` ${name.replace(/[^\p{L}\p{N}]+/gu, " ")}`;
    const wanted = ingredients.map((name) => spaced(fold(name)));
    const isWanted = (name) => wanted.some((start) => spaced(name).includes(start));
    add(
      () => false,
      (term) => term.role === "drug" && term.names.some(isWanted),
    );
  }
  return conditions;
}

// The notes that pass, each with its rows that do. Text is compared once a term, not once a mention.
function resultsOf(query) {
  const { conditions, threshold } = query;
  const words = query.words.map(fold);
  for (const term of terms) {
    term.meets = 0;
    term.passes = true;
    conditions.forEach(({ about, meets }, position) => {
      if (meets(term)) term.meets |= 1 << position;
      else if (about(term)) term.passes = false;
    });
    term.found = words.filter((word) => term.text.includes(word));
  }
  if (query.isEmpty) return notes.map((note) => ({ note, rows: note.rows }));

  const everyCondition = 2 ** conditions.length - 1;
  const passes = ({ term, score }) => term.passes && (score ?? 1000) >= threshold;
  const results = [];
  for (const note of notes) {
    let rows = [];
    for (const row of note.rows) {
      if (!passes(row[0])) continue;
      const left = row.every(passes) ? row : row.filter(passes);
      if (left.reduce((met, { term }) => met | term.meets, 0) === everyCondition) rows.push(left);
    }
    const sought = words.filter((word) => !note.text.includes(word));
    const isNamed = query.needsAll || !words.length ? !sought.length : sought.length < words.length;
    if (!isNamed) {
      const has = (word) => (row) => row.some(({ term }) => term.found.includes(word));
      rows = rows.filter((row) => sought.some((word) => has(word)(row)));
      if (query.needsAll && !sought.every((word) => rows.some(has(word)))) continue;
    }
    if (rows.length || (isNamed && !conditions.length && !threshold)) results.push({ note, rows });
  }
  return results;
}
