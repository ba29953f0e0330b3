"use strict";
// Only one page of rows is ever in the document, so a long index stays quick.
const PAGE_SIZE = 100;
const $ = (selector) => document.querySelector(selector);
const entries = JSON.parse($("#entries").textContent);
entries.forEach((entry, position) => (entry.number = position + 1));
const hasGold = Boolean($("table").dataset.gold);
const main = [...document.querySelectorAll("option[data-main]")].map((option) => option.value);
let terms = [];
let matches = entries;
let page = 0;

function element(name, text = "", className = "") {
  return Object.assign(document.createElement(name), { textContent: text, className });
}

// Doses and routes would crowd the list, so they appear only when chosen or searched for.
function linksShown(entry) {
  const [column, threshold] = [$("#column").value, $("#threshold").valueAsNumber];
  const isFound = (words) => terms.some((term) => words.toLowerCase().includes(term));
  const isUsual = (name) => (column ? name === column : !main.length || main.includes(name));
  return Object.entries(entry.links).filter(
    ([name, [score, words]]) => score >= threshold && (isUsual(name) || isFound(words)),
  );
}

function searchable(entry) {
  const linked = Object.values(entry.links).map(([, words]) => words);
  return (entry.text ??= [entry.id, ...entry.kept, entry.anchors, ...linked].join(" ").toLowerCase());
}

function filter() {
  terms = $("#search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [column, threshold] = [$("#column").value, $("#threshold").valueAsNumber];
  const errorsOnly = $("#errors").checked;
  const hasLink = ({ links }) =>
    Object.keys(links).some((name) => (!column || name === column) && links[name][0] >= threshold);
  matches = entries.filter(
    (entry) =>
      (!errorsOnly || entry.missed || entry.spurious) &&
      ((!column && !threshold) || hasLink(entry)) &&
      terms.every((term) => searchable(entry).includes(term)),
  );
  $("#shown-threshold").value = threshold.toFixed(2);
}

function row(entry) {
  const [tr, heading, linked] = [element("tr"), element("th"), element("td")];
  heading.append(Object.assign(element("a", entry.id), { href: `note-${entry.number}.html` }));
  for (const [name, [, words]] of linksShown(entry)) {
    const group = element("span", words, "group");
    group.prepend(element("span", name, "column"), " ");
    linked.append(group, " ");
  }
  tr.append(heading, ...entry.kept.map((value) => element("td", value)));
  tr.append(element("td", entry.anchors), linked);
  if (hasGold) tr.append(...[entry.missed, entry.spurious].map((n) => element("td", n ?? "–")));
  return tr;
}

function show(wanted) {
  const last = Math.max(Math.ceil(matches.length / PAGE_SIZE) - 1, 0);
  page = Math.min(Math.max(wanted, 0), last);
  const shown = matches.slice(page * PAGE_SIZE, (page + 1) * PAGE_SIZE);
  $("tbody").replaceChildren(...shown.map(row));
  const number = (n) => n.toLocaleString("en");
  $("#count").textContent =
    `${number(matches.length)} of ${number(entries.length)}` +
    (last ? `, page ${number(page + 1)} of ${number(last + 1)}` : "");
  $("#back").disabled = page === 0;
  $("#forward").disabled = page === last;
  $("main").scrollTop = 0;
  history.replaceState(page, "");
}

$("header").addEventListener("input", () => (filter(), show(0)));
$("#back").addEventListener("click", () => show(page - 1));
$("#forward").addEventListener("click", () => show(page + 1));
// By now the browser has restored the filters of a reader who comes back from a note.
addEventListener("pageshow", () => (filter(), show(history.state ?? 0)));
