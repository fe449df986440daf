// What the theme and Sphinx's search leave undone.
const SIGNS = { perp: "⊥", mid: "|", to: "→", leftarrow: "←", le: "≤", ge: "≥", times: "×",
  otimes: "⊗", dots: "…", log: "log", alpha: "α", delta: "δ", lambda: "λ", rho: "ρ", phi: "φ",
  pi: "π", chi: "χ", kappa: "κ", ell: "ℓ", sqrt: "√", approx: "≈" };

// A search result quotes the prose, with no code and no TeX.
function prose(html, anchor) {
  const page = new DOMParser().parseFromString(html, "text/html");
  const place = anchor ? page.getElementById(anchor.slice(1)) : null;
  const part = place?.closest("blockquote, p, li, section") ?? page.querySelector("[role=main]");
  for (const unwanted of part.querySelectorAll(
    ".headerlink, script, style, .cell_input, details.hide, .output, .onlyprint, div.math"
  )) unwanted.remove();
  for (const formula of part.querySelectorAll(".math")) {
    formula.textContent = formula.textContent
      .replace(/\\([a-zA-Z]+|.)/g, (_, name) => SIGNS[name] ?? "")
      .replaceAll("^2", "²")
      .replace(/[{}_]/g, "");
  }
  return part.textContent.replace(/\s+/g, " ");
}

function markWhatScrolls() {
  for (const box of document.querySelectorAll(".frames, div.math, .text_html, .pst-scrollable-table-container"))
    box.classList.toggle("scrolls", box.scrollWidth > box.clientWidth + 2);
}

document.addEventListener("DOMContentLoaded", () => {
  if (typeof Search !== "undefined") Search.htmlToText = prose;
  // On a phone the page's contents are a drawer, which would stay over the place chosen.
  document.querySelector(".bd-sidebar-secondary")?.addEventListener("click", (event) => {
    if (event.target.closest("a"))
      for (const toggle of document.querySelectorAll("input.sidebar-toggle")) toggle.checked = false;
  });
});

window.addEventListener("load", async () => {
  await window.MathJax?.startup?.promise;
  // Typesetting has moved things. A hit in the running text has no anchor, only highlights.
  const hit = [...document.querySelectorAll("article span.highlighted")].find((x) => x.offsetParent);
  const place = location.hash ? document.getElementById(decodeURIComponent(location.hash.slice(1))) : hit;
  place?.scrollIntoView({ behavior: "instant", block: place === hit ? "center" : "start" });
  new ResizeObserver(markWhatScrolls).observe(document.querySelector("article"));
});
