// Makes a part of the page like a fresh copy, by changing only what differs.
// What stays is never moved, so it keeps its focus, its text and its selection.

/** The attributes that the person or a script sets, and the server does not. */
const ownAttributes = ["open", "style", "tabindex", "aria-busy", "aria-disabled"];

/** @param {Element} part */
export const hasDraft = (part) => [...part.querySelectorAll("textarea[name]")].some((field) => /** @type {HTMLTextAreaElement} */ (field).value.trim());

/** @param {Element} element */
const keyOf = (element) => `${element.tagName}#${element.id}`;

/**
 * @param {Node} shown
 * @param {Node} fresh
 */
export function patch(shown, fresh) {
  if (!(shown instanceof Element && fresh instanceof Element)) {
    if (shown.nodeValue !== fresh.nodeValue) shown.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (ownAttributes.includes(name) || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  if (!shown.hasAttribute("data-keep")) patchChildren(shown, fresh);
}

/**
 * @param {Element} shown
 * @param {Element} fresh
 */
function patchChildren(shown, fresh) {
  // Text is matched by its place between the elements, or a space could pass over an element that is to stay.
  const rest = [...shown.children];
  /** @type {ChildNode | null} */
  let next = shown.firstChild;
  const dropUpTo = (/** @type {Node | null} */ end) => {
    while (next && next !== end) {
      const node = next;
      next = node.nextSibling;
      drop(node);
    }
  };
  for (const wanted of [...fresh.childNodes]) {
    const match = wanted instanceof Element
      ? rest.splice(0, rest.findIndex((element) => keyOf(element) === keyOf(wanted)) + 1).pop()
      : next instanceof Text && next;
    if (match) {
      dropUpTo(match);
      patch(match, wanted);
      next = match.nextSibling;
    } else {
      shown.insertBefore(wanted, next);
    }
  }
  dropUpTo(null);
}

/**
 * Removes a part, unless the person has written in it.
 * @param {ChildNode} node
 */
function drop(node) {
  if (node instanceof Element && hasDraft(node)) node.classList.add("gone");
  else node.remove();
}
