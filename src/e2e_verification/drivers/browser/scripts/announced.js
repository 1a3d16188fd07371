// Whether a screen reader tells of the message: by a live region, by the focus, or through the field that it is about.
([message]) => {
  if (!message) return null;
  const live = "[role=alert], [role=status], [role=log], [role=alertdialog], [aria-live=polite], [aria-live=assertive], output";
  const focused = document.activeElement;
  const described = ["aria-describedby", "aria-errormessage"].flatMap((name) => focused?.getAttribute(name)?.split(/\s+/) ?? []);
  return Boolean(
    message.closest(live) ||
      message.querySelector(live) ||
      message.contains(focused) ||
      (focused !== document.body && focused?.contains(message)) ||
      described.includes(message.id),
  );
};
