"""The physical Khepera III: protocol, serial link, cameras, and an emulator."""
