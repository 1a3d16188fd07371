// What a tab would otherwise carry to the next check, such as a beacon that the page sends as it is left.
() => {
  for (const leaving of ["beforeunload", "pagehide", "visibilitychange", "unload"]) {
    addEventListener(leaving, (event) => event.stopImmediatePropagation(), { capture: true });
  }
  window.name = "";
  sessionStorage.clear();
};
