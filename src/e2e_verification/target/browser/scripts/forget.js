// What a tab would otherwise carry to the next check.
() => {
  window.name = "";
  sessionStorage.clear();
};
