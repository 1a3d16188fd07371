// What an expectation may ask of a selector's matches. Visible means what it means to Playwright.
(found) => {
  const shown = (element) => {
    if (getComputedStyle(element).display === "contents") return [...element.children].some(shown);
    const box = element.getBoundingClientRect();
    return box.width > 0 && box.height > 0 && element.checkVisibility({ visibilityProperty: true });
  };
  const isOn = (box) => {
    if (box.matches("input[type=checkbox], input[type=radio]")) return box.indeterminate ? null : box.checked;
    return { true: true, false: false }[box.getAttribute("aria-checked")] ?? null;
  };
  const first = found.find(shown) ?? found[0];
  if (!first) return { count: 0, visible: false };
  return {
    count: found.length,
    visible: shown(first),
    text: (first.innerText ?? first.textContent).replace(/\s+/g, " ").trim(),
    value: first.matches("input, select, textarea, output") ? first.value : null,
    enabled: !first.matches(":disabled") && !first.closest("[aria-disabled=true]"),
    checked: isOn(first.control ?? first),
    attributes: Object.fromEntries([...first.attributes].map((each) => [each.name.toLowerCase(), each.value])),
  };
};
