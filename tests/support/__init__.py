"""What tests share: builders for their programs, and a real MCP client."""
