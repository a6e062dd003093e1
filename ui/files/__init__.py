"""Opening, saving, recovering and watching the document's file."""
