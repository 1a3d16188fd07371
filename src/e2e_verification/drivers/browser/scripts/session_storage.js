() => ({ origin: location.origin, items: { ...sessionStorage } });
