// A note's page: its filters, the selected mention, and the lines that draw its links.
const CONTEXT_CHARACTERS = 45;
const paper = $(".paper");
const text = $("#note").textContent;

const mentions = new Map();
const inOrder = all(".tag").map((tag) => {
  const { number, type, score } = tag.dataset;
  const look = [...tag.classList].slice(1).join(" ");
  mentions.set(number, { tag, type, score: +score, look, marks: [] });
  return mentions.get(number);
});
const marks = new Map();
let offset = 0;
for (const node of $("#note").childNodes) {
  const end = offset + node.textContent.length;
  if (node.nodeName === "MARK") {
    marks.set(
      node,
      node.dataset.mentions.split(" ").map((number) => mentions.get(number)),
    );
    for (const mention of marks.get(node)) {
      mention.marks.push(node);
      mention.start ??= offset;
      mention.end = end;
    }
  }
  offset = end;
}
const rows = all(".row").map((node) => ({
  node,
  mention: mentions.get(node.dataset.mention),
  links: [...node.querySelectorAll(".link")].map((item) => ({
    item,
    from: mentions.get(item.dataset.from),
    to: mentions.get(item.dataset.to),
    score: +item.dataset.score,
    verdict: item.dataset.verdict,
  })),
}));
let selected = null;
let current = inOrder[0]; // The note is one tab stop; the arrow keys move within it.

function filter() {
  const threshold = $("#threshold").valueAsNumber;
  const types = new Set(all(".type input:checked").map((input) => input.value));
  const errorsOnly = $("#errors")?.checked;
  $("#shown-threshold").value = threshold.toFixed(2);
  for (const mention of inOrder) {
    mention.shown = types.has(mention.type) && mention.score >= threshold;
    mention.tag.hidden = !mention.shown;
  }
  for (const row of rows) {
    for (const link of row.links) {
      const wanted = !errorsOnly || link.item.querySelector(".error");
      link.item.hidden = !(wanted && link.to.shown && link.score >= threshold);
    }
    // A row stays for as long as it has something to show, so that a finding keeps its drug.
    const hasLinks = row.links.some((link) => link.from === row.mention && !link.item.hidden);
    const wanted = !errorsOnly || row.node.querySelector(".head .error");
    row.node.hidden = !hasLinks && !(wanted && row.mention.shown);
  }
  $("#nothing").hidden = rows.some((row) => !row.node.hidden);
  if (!current?.shown) current = inOrder.find((mention) => mention.shown);
  paint();
}

function linksOf(mention) {
  return rows.flatMap((row) =>
    row.links.filter(
      (link) =>
        [row.mention, link.from, link.to].includes(mention) && !link.item.closest("[hidden]"),
    ),
  );
}

function paint() {
  const links = selected ? linksOf(selected) : [];
  const related = new Set([selected, ...links.flatMap((link) => [link.from, link.to])]);
  document.body.classList.toggle("selecting", Boolean(selected));
  for (const mention of inOrder) {
    mention.tag.classList.toggle("related", related.has(mention));
    mention.tag.ariaPressed = mention === selected;
    mention.tag.tabIndex = mention === current ? 0 : -1;
  }
  for (const [mark, covering] of marks) {
    const shown = covering.filter((mention) => mention.shown || mention === selected);
    const top =
      shown.find((mention) => related.has(mention)) ??
      shown.find((mention) => mention.tag.matches(".event")) ??
      shown.at(-1);
    mark.className = top ? `on ${top.look}` : "";
    mark.classList.toggle("overlap", shown.length > 1);
    mark.classList.toggle("related", Boolean(top) && related.has(top));
    mark.classList.toggle("selected", shown.includes(selected));
  }
  const active = new Set(links);
  for (const row of rows) {
    row.node.classList.toggle(
      "selected",
      row.mention === selected || row.links.some((l) => active.has(l)),
    );
    row.node.firstElementChild.ariaPressed = row.mention === selected;
  }
  all(".context:not([hidden])").forEach((context) => (context.hidden = true));
  draw(links);
}

function box(mention) {
  const [outer, inner] = [
    $("#lines").getBoundingClientRect(),
    mention.marks[0].getClientRects()[0],
  ];
  const [top, bottom] = [inner.top - outer.top, inner.bottom - outer.top];
  return { x: inner.left - outer.left + Math.min(inner.width / 2, 24), top, bottom };
}

// Lines run between the rows of text and down the margin, so they cross no words.
function draw(links) {
  const lineHeight = parseFloat(getComputedStyle($("#note")).lineHeight);
  const measured = links.map((link) => [link, box(link.from), box(link.to)]);
  const paths = measured.map(([link, from, to]) => {
    const lines = Math.round((to.top - from.top) / lineHeight);
    const [rise, margin] = { missed: [9, 8], spurious: [3, 24] }[link.verdict] ?? [6, 16];
    let route = `M${from.x} ${from.top} v${-rise} H${margin} V${to.top - rise} H${to.x} V${to.top}`;
    if (lines === 0) route = `M${from.x} ${from.top} v${-rise} H${to.x} V${to.top}`;
    if (lines === 1) route = `M${from.x} ${from.bottom} V${to.top - rise} H${to.x} V${to.top}`;
    if (lines === -1) route = `M${from.x} ${from.top} v${-rise} H${to.x} V${to.bottom}`;
    if (Math.abs(lines) > 2) quote(link, lines);
    const path = document.createElementNS($("#lines").namespaceURI, "path");
    path.setAttribute("d", route);
    const isUnreal = [link.from, link.to].some((mention) => mention.tag.matches(".unreal"));
    path.setAttribute("class", `${link.verdict} ${isUnreal ? "unreal" : ""}`);
    return path;
  });
  // Lines share stretches, and a real link must not vanish under a denied one.
  paths.sort((a, b) => b.matches(".unreal") - a.matches(".unreal"));
  $("#lines").replaceChildren(...paths);
}

// A far mention may be off the screen, so the list shows the words around it.
function quote({ item, to }, lines) {
  const before = text.slice(Math.max(to.start - CONTEXT_CHARACTERS, 0), to.start);
  const after = text.slice(to.end, to.end + CONTEXT_CHARACTERS);
  const context = item.querySelector(".context");
  context.replaceChildren(
    element("span", {}, `${Math.abs(lines)} lines ${lines > 0 ? "below" : "above"}`),
    ` …${before.replace(/^\S*\s/, "")}`,
    element("b", {}, text.slice(to.start, to.end)),
    `${after.replace(/\s\S*$/, "")}…`,
  );
  context.hidden = false;
}

function select(mention, reveal) {
  selected = mention;
  if (mention?.shown) current = mention;
  paint();
  reveal?.scrollIntoView({ block: "nearest" });
}

// Only the list scrolls. In a small window, scrollIntoView would take the note away too.
function revealRow(node) {
  const [list, row] = [$("aside"), node].map((part) => part.getBoundingClientRect());
  const [top, bottom] = [Math.max(list.top, 0), Math.min(list.bottom, innerHeight)];
  if (row.top < top || row.bottom > bottom) $("aside").scrollTop += row.top - top - 8;
}

function selectInNote(mention) {
  select(mention);
  if (!mention) return;
  const row = $(".row.selected:not([hidden])");
  if (row) revealRow(row);
}

function step(items, from, by) {
  const position = items.indexOf(from);
  return items[position < 0 ? 0 : Math.min(Math.max(position + by, 0), items.length - 1)];
}

paper.addEventListener("click", ({ target }) => {
  if (target.matches(".tag")) {
    const mention = mentions.get(target.dataset.number);
    selectInNote(mention === selected ? null : mention);
  } else if (getSelection().isCollapsed) {
    // Where mentions overlap, each click goes on to the next one.
    const shown = (marks.get(target) ?? []).filter((mention) => mention.shown);
    selectInNote(shown[shown.indexOf(selected) + 1] ?? null);
  }
});
for (const { node, mention, links } of rows) {
  node.firstElementChild.addEventListener("click", () => select(mention, mention.marks[0]));
  for (const { item, to } of links) {
    item.firstElementChild.addEventListener("click", () => select(mention, to.marks[0]));
  }
}
onKey((key, event) => {
  if (key === "escape") select(null);
  if ((key === "enter" || key === " ") && event.target.matches(".tag")) {
    event.target.click();
    event.preventDefault();
  }
  if (key === "j" || key === "k") {
    const shown = rows.filter((row) => !row.node.hidden);
    const from =
      shown.find((row) => row.mention === selected) ??
      shown.find((row) => row.node.matches(".selected"));
    const row = step(shown, from, key === "j" ? 1 : -1);
    if (!row) return;
    select(row.mention, row.mention.marks[0]);
    row.node.firstElementChild.focus({ preventScroll: true });
    revealRow(row.node);
  }
  if ((key === "arrowleft" || key === "arrowright") && current && !event.target.matches("input")) {
    const shown = inOrder.filter((mention) => mention.shown);
    const by = event.target === current.tag ? (key === "arrowright" ? 1 : -1) : 0;
    current.tag.tabIndex = -1;
    current = step(shown, current, by);
    current.tag.tabIndex = 0;
    current.tag.focus();
    event.preventDefault();
  }
});
$("header").addEventListener("input", filter);
addEventListener("resize", paint);
