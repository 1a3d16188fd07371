// False only if nothing matches, and no shadow root could hide a match.
(selector) => document.querySelector(selector) !== null || [...document.querySelectorAll("*")].some((each) => each.shadowRoot);
