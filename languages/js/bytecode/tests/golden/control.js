function choose(kind, items) {
  switch (kind) {
    case 1:
    case 2:
    case 4:
      try {
        for (const item of items) if (item) return () => item;
      } finally {
        items = null;
      }
  }
}
