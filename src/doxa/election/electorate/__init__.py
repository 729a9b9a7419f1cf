"""Individual voters who weigh the candidates' positions on several issues."""
