// Lights what belongs together, shows tooltips and copies IDs. A page reads fully without it.
"use strict";
{
  const MARGIN = 8; // pixels between the tooltip and its token, or the window's edge
  const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1, Home: -Infinity, End: Infinity };
  const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

  // Elements light each other when their spans, written "document start end", overlap.
  const spans = new Map();
  for (const element of document.querySelectorAll("[data-span]")) {
    spans.set(element, element.dataset.span.split(" ").map(Number));
    // The title is the tooltip of a page without script, and would be shown twice.
    if (element.title) element.ariaDescription = element.dataset.tip = element.title;
    element.removeAttribute("title");
  }

  const tooltip = Object.assign(document.createElement("div"), { id: "tooltip", role: "tooltip", hidden: true });
  document.body.append(tooltip);
  let current = null;
  let lit = [];

  function overlapping(target) {
    const [text, start, end] = spans.get(target);
    const found = [];
    for (const [element, span] of spans) {
      if (span[0] === text && span[1] < end && start < span[2]) found.push(element);
    }
    return found;
  }

  function light(target) {
    if (target === current) return;
    for (const element of lit) element.classList.remove("lit");
    current = target;
    lit = target ? overlapping(target) : [];
    for (const element of lit) element.classList.add("lit");
    const revealed = new Set([null, target?.closest(".scroll")]);
    for (const element of lit) {
      const box = element.closest(".scroll");
      if (!revealed.has(box)) reveal(element, box);
      revealed.add(box);
    }
    placeTooltip();
  }

  // Scrolls the box alone. scrollIntoView would also move the page from under the pointer.
  function reveal(element, box) {
    const inner = element.getBoundingClientRect();
    const outer = box.getBoundingClientRect();
    const header = box.querySelector("thead")?.offsetHeight ?? 0;
    if (inner.top < outer.top + header || inner.bottom > outer.bottom) {
      box.scrollTop += inner.top - outer.top - (outer.height - inner.height) / 2;
    }
  }

  // On the first side of the token where it fits in the window, and covers no other lit text.
  function placeTooltip() {
    const token = current?.dataset.tip && current.getClientRects()[0];
    const { clientWidth, clientHeight } = document.documentElement;
    tooltip.hidden = !token || token.bottom < 0 || token.top > clientHeight;
    if (tooltip.hidden) return;
    tooltip.textContent = current.dataset.tip;
    const { width, height } = tooltip.getBoundingClientRect();
    const [maxX, maxY] = [clientWidth - width - MARGIN, clientHeight - height - MARGIN];
    const x = clamp(token.left + (token.width - width) / 2, MARGIN, maxX);
    const y = clamp(token.top + (token.height - height) / 2, MARGIN, maxY);
    const others = lit.filter((one) => one.matches(".token")).map((one) => one.getBoundingClientRect());
    const beside = [token, ...others.filter((box) => box.bottom > y && box.top < y + height)];
    const places = [
      [x, token.top - height - MARGIN],
      [x, token.bottom + MARGIN],
      [Math.max(...beside.map((box) => box.right)) + MARGIN, y],
      [Math.min(...beside.map((box) => box.left)) - width - MARGIN, y],
    ].filter(([left, top]) => MARGIN <= left && left <= maxX && MARGIN <= top && top <= maxY);
    const covers = ([left, top]) =>
      others.some((box) => box.right > left && box.left < left + width && box.bottom > top && box.top < top + height);
    const [left, top] = places.find((place) => !covers(place)) ?? places[0] ?? [x, y];
    Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
  }

  function linked(element) {
    const found = element?.closest?.("[data-span]");
    return spans.has(found) ? found : null;
  }

  // Not pointerover, which also fires when the keyboard scrolls a token under a resting pointer.
  addEventListener("pointermove", (event) => light(linked(event.target) ?? linked(document.activeElement)));
  addEventListener("focusin", (event) => light(linked(event.target)));
  addEventListener("focusout", () => light(null));
  addEventListener("scroll", placeTooltip, true);
  addEventListener("resize", placeTooltip);

  // A group is one stop for Tab, and the arrow keys move within it.
  for (const group of document.querySelectorAll("[data-group]")) {
    const members = [...group.querySelectorAll("[data-span]")];
    members.forEach((member, index) => (member.tabIndex = index ? -1 : 0));
    group.addEventListener("keydown", (event) => {
      const from = members.indexOf(event.target);
      if (event.key === "Escape") light(null);
      if (from < 0 || !(event.key in STEPS) || event.altKey || event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      const mirrored = event.target.matches(":dir(rtl)") && /Left|Right/.test(event.key);
      const step = mirrored ? -STEPS[event.key] : STEPS[event.key];
      members[clamp(from + step, 0, members.length - 1)].focus();
    });
    group.addEventListener("focusin", (event) => {
      if (!spans.has(event.target)) return;
      group.querySelector("[data-span][tabindex='0']").tabIndex = -1;
      event.target.tabIndex = 0;
    });
  }

  for (const button of document.querySelectorAll(".copyable button")) {
    const ids = button.parentElement.querySelector(".ids");
    button.hidden = false;
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(ids.textContent);
        button.textContent = "Copied";
      } catch {
        // A page that is served over plain HTTP has no clipboard.
        getSelection().selectAllChildren(ids);
        button.textContent = "Selected";
      }
      setTimeout(() => (button.textContent = "Copy"), 2000);
    });
  }
}
