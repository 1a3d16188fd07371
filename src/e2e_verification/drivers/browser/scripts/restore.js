// Gives a tab the sessionStorage that the login left in another.
([origin, items]) => {
  if (location.origin !== origin || sessionStorage.length) return;
  for (const [name, value] of Object.entries(items)) sessionStorage.setItem(name, value);
};
