include $(wildcard filters/*/build.mk)
