VERSION := 0.1.0
SONAME  := librdmatop.so.0

PREFIX     ?= /usr/local
BINDIR     ?= $(PREFIX)/bin
LIBDIR     ?= $(PREFIX)/lib
PKGLIBDIR  ?= $(LIBDIR)/rdmatop
INCLUDEDIR ?= $(PREFIX)/include
MANDIR     ?= $(PREFIX)/share/man
CFLAGS     ?= -O2 -g
CLANG      ?= clang
BPFTOOL    ?= $(firstword $(shell command -v bpftool) /usr/sbin/bpftool)
OBJCOPY    ?= objcopy
BASHDIR    ?= $(PREFIX)/share/bash-completion/completions
PKG_CONFIG ?= pkg-config
B          ?= build

# The architectures that bpf/kprobe.h knows, by libbpf's names. The others are built without BPF.
BPF_ARCH_x86_64      := x86
BPF_ARCH_aarch64     := arm64
BPF_ARCH_powerpc64le := powerpc
BPF_ARCH_ppc64le     := powerpc
BPF_ARCH_riscv64     := riscv
BPF_ARCH := $(BPF_ARCH_$(firstword $(subst -, ,$(shell $(CC) -dumpmachine))))
BPF      ?= $(if $(BPF_ARCH),1,0)
WITH_BPF := $(filter-out 0,$(BPF))

PACKAGES := $(if $(WITH_BPF),libbpf) libmnl jansson zlib libzstd libibverbs librdmacm ncursesw
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla -Wstrict-prototypes \
	    -Wmissing-prototypes -Wwrite-strings -Wno-missing-field-initializers \
	    -Wno-format-nonliteral $(if $(WERROR),-Werror)
RT_CPPFLAGS := -std=gnu11 -D_GNU_SOURCE -DRT_VERSION='"$(VERSION)"' -I. -Ilibcore/capture -iquote $(B) \
	       -isystem $(B)/bpf -isystem $(B)/tests/bpf $(filter-out -D%,$(shell $(PKG_CONFIG) --cflags $(PACKAGES)))
RT_CFLAGS := $(RT_CPPFLAGS) $(WARNINGS) -pthread -fPIC -fvisibility=hidden -MD -MP $(SANITIZE)
# Some 32-bit machines need libatomic for 64-bit counters. --as-needed drops it on the others.
LIBATOMIC := $(if $(wildcard $(shell $(CC) -print-file-name=libatomic.so)),-latomic)
RT_LIBS   := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lm $(LIBATOMIC)
BPF_FLAGS  = -target bpf -D__TARGET_ARCH_$(BPF_ARCH) -I. $(shell $(PKG_CONFIG) --cflags libbpf) \
	     -idirafter $(shell $(CC) -print-sysroot 2>/dev/null)/usr/include/$(shell $(CC) -print-multiarch)
LINK       = $(CC) $(CFLAGS) $(SANITIZE) -pthread -Wl,--as-needed,-z,relro,-z,now $(LDFLAGS)

Q   := $(if $(filter 1,$(V)),,@)
say  = $(if $(if $(findstring s,$(firstword -$(MAKEFLAGS))),,$(Q)),@printf '  %-5s %s\n' $(1) $@)

COMMANDS  := $(shell sed -n 's/^COMMAND(\(.*\))$$/\1/p' cmd/commands.def)
SHIM      := $(patsubst %.c,$(B)/shim/%.o,$(wildcard cmd/shim/*.c) libcore/ring/share.c)
NEED_BPF  := libcore/bpf/loader.c libcore/ring/kernel.c libcore/source/%_probe.c libcore/trace/%
CORE      := $(patsubst %.c,$(B)/%.o,$(filter-out $(if $(WITH_BPF),libcore/no_bpf/%,$(NEED_BPF)),$(wildcard libcore/*/*.c)))
CLI       := $(patsubst %.c,$(B)/%.o,$(filter-out cmd/main.c cmd/shim/% cmd/static/%,$(wildcard cmd/*.c cmd/*/*.c)))
SKELETONS := $(if $(WITH_BPF),$(patsubst %.bpf.c,$(B)/%.skel.h,$(wildcard bpf/*.bpf.c)))

.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all static deb install uninstall clean FORCE

all: $(B)/libcore.a $(B)/rdmatop $(B)/librdmatop.so $(B)/librdmatop.a $(B)/librdmatop-shim.so

# Rewritten only when a setting changes, which then rebuilds the few files that include it.
$(B)/config.h: FORCE
	@mkdir -p $(@D)
	@text=$$(printf '#define %s %s\n' RT_HAVE_BPF $(if $(WITH_BPF),1,0) RT_PKGLIBDIR '"$(PKGLIBDIR)"' \
		RT_PKGLIBDIR_FROM_BINDIR "\"$$(realpath -ms --relative-to="$(BINDIR)" "$(PKGLIBDIR)")\""); \
		[ "$$text" = "$$(cat $@ 2>/dev/null)" ] || echo "$$text" >$@

$(B)/%.bpf.o: %.bpf.c
	$(call say,BPF)
	@mkdir -p $(@D)
	$(Q)$(CLANG) $(BPF_FLAGS) -O2 -g -Wall $(if $(WERROR),-Werror) -MMD -MP -c $< -o $@

# Linking drops the DWARF and keeps the BTF.
$(B)/%.skel.h: $(B)/%.bpf.o
	$(call say,SKEL)
	$(Q)$(BPFTOOL) gen object $(@:.skel.h=.linked.o) $<
	$(Q){ echo '/* NOLINTBEGIN */' && $(BPFTOOL) gen skeleton $(@:.skel.h=.linked.o) name $(*F)_bpf && \
		echo '/* NOLINTEND */'; } >$@

$(B)/%.o: %.c | $(B)/config.h $(SKELETONS)
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(RT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -c $< -o $@

$(B)/libcore.a: $(CORE)
$(B)/libcli.a: $(CLI)
$(B)/%.a:
	$(call say,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $^

$(B)/rdmatop: $(B)/cmd/main.o $(B)/libcli.a $(B)/libcore.a
	$(call say,LINK)
	$(Q)$(LINK) $^ $(RT_LIBS) $(LDLIBS) -o $@

# The capture API and what it needs of libcore, with every other symbol made local. That works only on
# real code, so GCC must finish any LTO here, and only on sections that belong to no group.
FINISH_LTO = $(shell $(CC) -flinker-output=nolto-rel -E -x c /dev/null >/dev/null 2>&1 && echo -flinker-output=nolto-rel)
$(B)/rdmatop-api.o: $(B)/libcore/capture/capture.o $(B)/libcore.a
	$(call say,LINK)
	$(Q)$(CC) $(filter -flto% -m%,$(CFLAGS)) $(FINISH_LTO) -r -nostdlib -Wl,--force-group-allocation $^ -o $@
	$(Q)$(OBJCOPY) --localize-hidden $@

$(B)/librdmatop.a: $(B)/rdmatop-api.o
# Its threads can outlive a dlclose(), so it is never unloaded.
$(B)/librdmatop.so: $(B)/rdmatop-api.o
	$(call say,LINK)
	$(Q)$(LINK) -shared -Wl,-soname,$(SONAME),-z,nodelete $< $(RT_LIBS) $(LDLIBS) -o $@
	$(Q)ln -sf $(@F) $(B)/$(SONAME)

# The shim is loaded into every program of a job, whichever C library that program has. So it is
# built without the flags that make it call glibc's newer functions or a run-time library, and it
# is linked against an empty stand-in for libc, which leaves its imports without symbol versions.
SHIM_CFLAGS = $(filter-out -fsanitize% -fprofile% --coverage -pg,$(CFLAGS)) -fno-lto -fno-stack-protector \
	      -ffunction-sections -Wp,-U_FORTIFY_SOURCE,-U_TIME_BITS,-U_FILE_OFFSET_BITS
LIBC_SONAME = $(shell echo LIBC_SO | $(CC) -E -P -include gnu/lib-names.h -)

$(B)/shim/%.o: %.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) $(RT_CFLAGS) $(CPPFLAGS) $(SHIM_CFLAGS) -c $< -o $@

$(B)/shim/empty-libc.so:
	@mkdir -p $(@D)
	$(Q)$(CC) -shared -nostdlib -Wl,-soname,$(LIBC_SONAME) -x c /dev/null -o $@

# The first link only checks that the real libc defines every import.
$(B)/librdmatop-shim.so: $(SHIM) $(B)/shim/empty-libc.so cmd/shim/shim.map
	$(call say,LINK)
	$(Q)$(CC) $(SHIM_CFLAGS) -shared -Wl,-z,defs $(SHIM) $(LIBATOMIC) -o $(B)/shim/checked.so
	$(Q)$(CC) $(SHIM_CFLAGS) -shared -nodefaultlibs -Wl,-z,relro,-z,now $(LDFLAGS) \
		-Wl,-z,undefs,--no-as-needed,--gc-sections,-Bsymbolic-functions,--version-script=cmd/shim/shim.map \
		$(filter-out %.map,$^) -Wl,--as-needed $(LIBATOMIC) -lgcc -o $@

# One file to copy to a cluster. `run` and `record --verbs` also need the shim beside it.
static: $(B)/static/rdmatop
LIBMNL_A := $(firstword $(wildcard $(shell $(CC) -print-file-name=libmnl.a)) $(B)/cmd/static/mnl.o)
$(B)/static/rdmatop: $(B)/cmd/main.o $(B)/cmd/static/nss.o $(B)/libcli.a $(B)/libcore.a $(LIBMNL_A)
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(LINK) -static -s $^ $(shell $(PKG_CONFIG) --static --libs $(filter-out libmnl libibverbs librdmacm,$(PACKAGES))) \
		-lrdmacm -libverbs -lnl-route-3 -lnl-3 -lm -o $@

deb:
	+$(Q)scripts/deb $(VERSION) $(B)

install: all
	$(Q)install -D -m 0755 $(B)/rdmatop "$(DESTDIR)$(BINDIR)/rdmatop"
	$(Q)install -D -m 0644 -t "$(DESTDIR)$(PKGLIBDIR)" $(B)/librdmatop-shim.so
	$(Q)for name in $(COMMANDS); do ln -sf rdmatop "$(DESTDIR)$(BINDIR)/rdmatop-$$name"; done
	$(Q)install -D -m 0644 -t "$(DESTDIR)$(MANDIR)/man1" man/*.1
	$(Q)install -D -m 0644 -t "$(DESTDIR)$(MANDIR)/man3" man/*.3
	$(Q)install -D -m 0644 scripts/completion.bash "$(DESTDIR)$(BASHDIR)/rdmatop"
	$(Q)install -D -m 0644 -t "$(DESTDIR)$(INCLUDEDIR)" libcore/capture/rdmatop.h
	$(Q)install -D -m 0644 -t "$(DESTDIR)$(LIBDIR)" $(B)/librdmatop.a
	$(Q)install -m 0644 $(B)/librdmatop.so "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	$(Q)ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/librdmatop.so"
	$(Q)install -d "$(DESTDIR)$(LIBDIR)/pkgconfig"
	$(Q)sed -e 's|@LIBDIR@|$(LIBDIR)|; s|@INCLUDEDIR@|$(INCLUDEDIR)|; s|@VERSION@|$(VERSION)|' \
		-e 's|@BPF_LIBS@|$(if $(WITH_BPF),-lbpf -lelf -lz)|' libcore/capture/rdmatop.pc.in >"$(DESTDIR)$(LIBDIR)/pkgconfig/rdmatop.pc"

uninstall:
	$(Q)rm -f "$(DESTDIR)$(PKGLIBDIR)/librdmatop-shim.so" "$(DESTDIR)$(BASHDIR)/rdmatop" \
		$(foreach name,rdmatop $(COMMANDS:%=rdmatop-%),"$(DESTDIR)$(BINDIR)/$(name)" "$(DESTDIR)$(MANDIR)/man1/$(name).1") \
		"$(DESTDIR)$(MANDIR)/man3/rdmatop_capture.3" "$(DESTDIR)$(INCLUDEDIR)/rdmatop.h" \
		$(foreach name,librdmatop.a librdmatop.so $(SONAME) pkgconfig/rdmatop.pc,"$(DESTDIR)$(LIBDIR)/$(name)")
	$(Q)rmdir "$(DESTDIR)$(PKGLIBDIR)" 2>/dev/null || true

clean:
	$(Q)rm -rf $(B)

include tests/tests.mk
-include $(shell find $(B)/bpf $(B)/shim $(B)/cmd $(B)/libcore $(B)/tests -name '*.d' 2>/dev/null)
