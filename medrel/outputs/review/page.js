"use strict";
const $ = (selector) => document.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const numeral = (n) => n.toLocaleString("en");

// Text goes into the page only through here, so it is never read as markup.
function element(name, properties, ...children) {
  const node = Object.assign(document.createElement(name), properties);
  node.append(...children);
  return node;
}

// Filters travel between pages after the # of the address. Browsers do not share storage between
// local files alike, and an address also survives a new tab.
const address = () => new URLSearchParams(location.hash.slice(1));

// A copy of `parameters` with some of them set. An empty value removes one.
function changed(parameters, changes) {
  const copy = new URLSearchParams(parameters);
  for (const [name, value] of Object.entries(changes)) {
    if ((value ?? "") === "") copy.delete(name);
    else copy.set(name, value);
  }
  return copy;
}

// Calls `handle` with the key's name, unless the reader is typing or using a browser's shortcut.
function onKey(handle) {
  addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("select, [type=search], [type=number]");
    if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    handle(event.key.toLowerCase(), event);
  });
}
