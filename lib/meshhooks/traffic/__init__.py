"""Who may reach whom, and where a request goes: from objects, whoever wrote them."""
