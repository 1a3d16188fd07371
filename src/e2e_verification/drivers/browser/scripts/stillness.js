// Milliseconds since the DOM last changed, counted from the first call in this document.
// An observer does not see into shadow roots, so those that the caller knows of are watched too.
(shadowRoots) => {
  const key = Symbol.for("e2e-verify.changes");
  const all = { subtree: true, childList: true, attributes: true, characterData: true };
  if (!window[key]) {
    const changes = (window[key] = { at: performance.now(), count: 0 });
    changes.observer = new MutationObserver(() => Object.assign(changes, { at: performance.now(), count: changes.count + 1 }));
    changes.observer.observe(document, all);
  }
  shadowRoots?.forEach((root) => window[key].observer.observe(root, all));
  return document.readyState === "loading" ? 0 : performance.now() - window[key].at;
};
