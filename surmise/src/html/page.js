/** Symbols are matched too, so that a part of one is not taken for a value. */
const WORDS = /(@"(?:[^"\\]|\\.)*"|@[^\s(),]+|\b[vb]\d+\b)/;

/**
 * Makes each value and block clickable. A large module has too many to do it for all functions.
 * @param {Element} details
 */
function link(details) {
  for (const pre of details.querySelectorAll("pre.ir:not(.linked)")) {
    const parts = document.createDocumentFragment();
    pre.textContent.split(WORDS).forEach((part, index) => {
      if (index % 2 === 0 || part.startsWith("@")) return parts.append(part);
      const span = document.createElement("span");
      span.dataset.name = span.textContent = part;
      parts.append(span);
    });
    pre.replaceChildren(parts);
    pre.classList.add("linked");
  }
}

/**
 * Marks all that has the name of `clicked`, and brings its first mention in each pane into view.
 * @param {HTMLElement} clicked
 */
function follow(clicked) {
  const details = clicked.closest("details");
  const wasMarked = clicked.classList.contains("marked");
  details.querySelectorAll(".marked").forEach((old) => old.classList.remove("marked"));
  for (const pane of wasMarked ? [] : details.querySelectorAll("section")) {
    const mentions = pane.querySelectorAll(`[data-name="${clicked.dataset.name}"]`);
    mentions.forEach((mention) => mention.classList.add("marked"));
    if (mentions.length > 0 && !pane.contains(clicked)) {
      const distance = mentions[0].getBoundingClientRect().top - pane.getBoundingClientRect().top;
      pane.scrollTop += distance - pane.clientHeight / 3;
    }
  }
}

document.querySelectorAll("details[open]").forEach(link);
document.addEventListener("toggle", (event) => link(event.target), true);
document.addEventListener("click", (event) => {
  const clicked = event.target.closest("[data-name]");
  if (clicked) follow(clicked);
});
