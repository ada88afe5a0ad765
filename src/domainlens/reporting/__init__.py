"""Drawing, and the page. Nothing here knows a study."""
