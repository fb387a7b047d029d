# `make picture` rewrites the README's picture from the demo's real screen.
.PHONY: picture
picture: $(B)/hygate
	$(Q)packaging/deps install picture
	$(Q)tests/picture/take $< docs/dashboard.png
