"use strict";
/* exported byId, html, bars, counted, pageData */

/**
 * @param {string} id
 * @returns {HTMLElement}
 */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @returns {unknown} */
function pageData() {
  return JSON.parse(byId("data").textContent ?? "");
}

/**
 * An element whose string children are text, never markup.
 * @param {string} tag
 * @param {string} className
 * @param {...(Node | string)} children
 * @returns {HTMLElement}
 */
function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/**
 * @param {number} count
 * @param {string} noun
 */
function counted(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * The rows of a bar chart.
 * @param {[string, number][]} values
 * @returns {HTMLElement[]}
 */
function bars(values) {
  const most = Math.max(1, ...values.map(([, value]) => value));
  return values.map(([label, value]) => {
    const fill = html("div", "fill");
    fill.style.width = `${(100 * value) / most}%`;
    return html("div", "bar", Object.assign(html("span", "", label), { title: label }), fill, String(value));
  });
}
