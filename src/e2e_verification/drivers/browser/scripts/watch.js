// Says so on the console as soon as the text is rendered, however briefly.
([text, signal]) => {
  const say = console.debug.bind(console);
  const plain = (words) => words.replace(/\s+/g, " ");
  const squeezed = (words) => words.replace(/\s+/g, "").toLowerCase();
  // innerText forces a layout, so it is read only when the text is somewhere in the DOM.
  const shows = (element) =>
    element && squeezed(element.textContent).includes(squeezed(text)) && plain(element.innerText ?? "").includes(plain(text));
  const observer = new MutationObserver((changes) => {
    const shadows = [...new Set(changes.map((each) => each.target.getRootNode()))].filter((root) => root instanceof ShadowRoot);
    const inShadows = shadows.flatMap((root) => [...root.children]).filter((each) => !each.matches("style, script"));
    if (![document.body, ...inShadows].some(shows)) return;
    observer.disconnect();
    say(signal);
  });
  const all = { subtree: true, childList: true, attributes: true, characterData: true };
  observer.observe(document, all);
  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    const root = attach.call(this, options);
    observer.observe(root, all);
    return root;
  };
};
