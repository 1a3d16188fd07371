// What a tab would otherwise carry to the next check, such as a beacon that the page sends as it is left.
// Gives true for a page that does nothing by itself, and so may stay until the next one replaces it.
(keepsStorage) => {
  for (const leaving of ["beforeunload", "pagehide", "visibilitychange", "unload"]) {
    addEventListener(leaving, (event) => event.stopImmediatePropagation(), { capture: true });
  }
  window.name = "";
  if (!keepsStorage) [sessionStorage, localStorage].forEach((area) => area.clear());
  const active = "script, iframe, frame, object, embed, video, audio, meta[http-equiv=refresh i]";
  const handlers = document.evaluate("boolean(//@*[starts-with(name(), 'on')])", document).booleanValue;
  return !handlers && !document.querySelector(active);
};
