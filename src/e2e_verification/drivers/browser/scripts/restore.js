// Gives a tab what the starting state has in localStorage or sessionStorage.
([area, itemsByOrigin]) => {
  const items = itemsByOrigin[location.origin];
  if (!items || window[area].length) return;
  for (const [name, value] of Object.entries(items)) window[area].setItem(name, value);
};
