// Takes from a page the ways of sending that the guard could not hold back.
() => {
  // Few browsers have these, so applications fall back on a plain WebSocket.
  delete window.WebSocketStream;
  delete window.WebTransport;
  // Speculation rules are removed before Chromium acts on them.
  const watch = (root) => {
    const remove = () => root.querySelectorAll("script[type*=speculationrules i]").forEach((rules) => rules.remove());
    new MutationObserver(remove).observe(root, { subtree: true, childList: true });
    return root;
  };
  watch(document);
  const { attachShadow } = Element.prototype;
  Element.prototype.attachShadow = function (options) {
    return watch(attachShadow.call(this, options));
  };
};
