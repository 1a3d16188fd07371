// Says so on the console as soon as the text is rendered, however briefly.
([text, signal]) => {
  const say = console.debug.bind(console);
  const plain = (words) => words.replace(/\s+/g, " ");
  const squeezed = (words) => words.replace(/\s+/g, "").toLowerCase();
  const observer = new MutationObserver(() => {
    // innerText forces a layout, so it is read only when the text is somewhere in the DOM.
    if (!document.body || !squeezed(document.body.textContent).includes(squeezed(text))) return;
    if (!plain(document.body.innerText).includes(plain(text))) return;
    observer.disconnect();
    say(signal);
  });
  observer.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
};
