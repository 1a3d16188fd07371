// One look at a document. Plain CSS is resolved here, which costs far less than Playwright's selector engine.
(selectors, describe, stillness) => {
  const roots = [];
  const findRoots = (root) => {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) roots.push(element.shadowRoot), findRoots(element.shadowRoot);
    }
  };
  findRoots(document);
  const shown = (element) => element.checkVisibility({ visibilityProperty: true });
  const inShadows = roots.flatMap((root) =>
    [...root.childNodes].map((node) => (node.nodeType === Node.TEXT_NODE ? node.data : node.checkVisibility?.() ? node.innerText : "")),
  );
  const byCss = (selector) => {
    try {
      return roots.length ? null : describe([...document.querySelectorAll(selector)]);
    } catch {
      return null;
    }
  };
  const passwords = [document, ...roots].flatMap((root) => [...root.querySelectorAll("input[type=password]")]);
  const asked = passwords.filter(shown);
  const form = asked[0]?.form ?? document.body;
  const buttons = asked.length === 1 ? [...form.querySelectorAll("button, input[type=submit]")] : [];
  const text = [document.body?.innerText ?? "", ...inShadows.filter(Boolean)].join("\n");
  // A custom element may draw into a shadow root that is closed to us.
  const draws = (element) =>
    /^(img|svg|canvas|video|audio|iframe|frame|embed|object|input|select|textarea|button)$|-/.test(element.localName) &&
    describe([element]).visible;
  return {
    url: location.href,
    title: document.title,
    text,
    blank: !text.trim() && ![document, ...roots].some((root) => [...root.querySelectorAll("*")].some(draws)),
    loaded: document.readyState === "complete",
    still_ms: stillness(),
    changes: window[Symbol.for("e2e-verify.changes")].count,
    password_fields: asked.length,
    form_action: asked[0]?.form?.getAttribute("action") ?? "",
    form_buttons: buttons.map((button) => button.innerText || button.value).join(" "),
    elements: selectors.map(byCss),
  };
};
