// SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
/*
 * ConnectX cards for tests, emulated below the driver: the unmodified mlx5_core and mlx5_ib bind to
 * them. This file has the parameters, which docs/lab.md describes.
 */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "mlx5fw.h"

struct card *cards[MAX_CARDS];
struct settings settings = {
	.functions = 1,
	.command_us = 100,
	.timeout_ms = 60000,
	.tx_gbps = 200,
	.rx_gbps = 100,
	.burst_us = 1000,
	.period_us = 1000,
};

/* The last two are virtual functions without a parent, as a virtual machine has them. */
static const struct kind {
	const char *name;
	enum style style;
	bool virtual;
} kinds[] = {
	{ "ib", STYLE_IB },	  { "mad", STYLE_MAD },		  { "roce", STYLE_ROCE },
	{ "vf", STYLE_IB, true }, { "rocevf", STYLE_ROCE, true },
};

static uint devices = 2, percent[MAX_CARDS], n_percent, n_styles, n_cables;
static char *styles[MAX_CARDS], *cables[MAX_CARDS];
static ulong unplugged;
static u8 pfc;
static struct dentry *root;

#define SETTING(name, type, mode) module_param_named(name, settings.name, type, mode)

module_param(devices, uint, 0444);
module_param_array(styles, charp, &n_styles, 0444);
module_param_array(cables, charp, &n_cables, 0444);
module_param_array(percent, uint, &n_percent, 0444);
module_param(pfc, byte, 0444);
SETTING(functions, uint, 0444);
SETTING(vfs, uint, 0444);
SETTING(command_us, uint, 0644);
SETTING(serial, bool, 0644);
SETTING(timeout_ms, uint, 0444);
SETTING(tx_gbps, uint, 0444);
SETTING(rx_gbps, uint, 0444);
SETTING(burst_us, uint, 0444);
SETTING(period_us, uint, 0444);
SETTING(refused, uint, 0644);
SETTING(failing, ulong, 0644);
SETTING(hung, ulong, 0644);

static int for_cards_in(const char *text, void (*action)(struct card *card))
{
	ulong mask;
	int err = kstrtoul(text, 0, &mask);
	uint i;

	for (i = 0; !err && i < MAX_CARDS; i++)
		if (cards[i] && in_mask(&mask, cards[i]))
			action(cards[i]);
	return err;
}

static int set_reset(const char *text, const struct kernel_param *kp)
{
	return for_cards_in(text, traffic_reset);
}
module_param_call(reset, set_reset, NULL, NULL, 0200);

static int set_crash(const char *text, const struct kernel_param *kp)
{
	return for_cards_in(text, bar_crash);
}
module_param_call(crash, set_crash, NULL, NULL, 0200);

static int set_unplugged(const char *text, const struct kernel_param *kp)
{
	int err = param_set_ulong(text, kp);
	uint i;

	for (i = 0; !err && i < MAX_CARDS; i++)
		if (cards[i])
			port_plug(cards[i], in_mask(&unplugged, cards[i]));
	return err;
}
module_param_call(unplugged, set_unplugged, param_get_ulong, &unplugged, 0644);

static int place_card(struct card *card)
{
	const char *name = n_styles ? styles[min(card->place, n_styles - 1)] : "ib";
	const struct kind *kind = kinds;

	while (strcmp(kind->name, name))
		if (++kind == kinds + ARRAY_SIZE(kinds))
			return -EINVAL;
	card->style = kind->style;
	card->virtual = kind->virtual;
	card->devfn = PCI_DEVFN(card->place / settings.functions, card->place % settings.functions);
	return 0;
}

/* Functions 2 to 4 of a slot belong to its function 0, and 5 to 7 to its function 1. */
static int place_vf(struct card *card)
{
	struct card *parent = cards[(card->place - devices) / settings.vfs];
	uint index = (card->place - devices) % settings.vfs;

	card->parent = parent;
	card->style = parent->style == STYLE_ROCE ? STYLE_ROCE : STYLE_IB;
	card->virtual = true;
	card->devfn =
		PCI_DEVFN(PCI_SLOT(parent->devfn), 2 + PCI_FUNC(parent->devfn) * MAX_VFS + index);
	if (!parent->virtual)
		parent->vfs[index] = card;
	return 0;
}

static int add_card(uint place)
{
	struct card *card = kvzalloc(sizeof(*card), GFP_KERNEL);

	if (!card)
		return -ENOMEM;
	card->place = place;
	card->cable.model = find_model(n_cables ? cables[min(place, n_cables - 1)] : "copper");
	if (!card->cable.model || (place < devices ? place_card(card) : place_vf(card))) {
		kvfree(card);
		return -EINVAL;
	}
	card->percent = place < n_percent ? percent[place] : 100;
	card->unplugged = in_mask(&unplugged, card);
	card->mtu = card->style == STYLE_ROCE ? 1522 : 4096;
	card->admin_status = MLX5_PORT_UP;
	card->pfc_tx = card->pfc_rx = pfc;
	card->pause_tx = card->pause_rx = !pfc;
	atomic_set(&card->millidegrees, 55000);
	mutex_init(&card->mutex);
	spin_lock_init(&card->lock);
	bar_init(card);
	cmdq_init(card);
	objects_init(card);
	counters_init(card, root);
	port_init(card);
	cable_init(card);
	cards[place] = card;
	return 0;
}

static void remove_cards(void)
{
	struct card *gone[MAX_CARDS];
	uint i;

	kernel_param_lock(THIS_MODULE);
	memcpy(gone, cards, sizeof(cards));
	memset(cards, 0, sizeof(cards));
	kernel_param_unlock(THIS_MODULE);
	for (i = 0; i < MAX_CARDS && gone[i]; i++) {
		cmdq_stop(gone[i]);
		cancel_delayed_work_sync(&gone[i]->sender);
		objects_free(gone[i]);
		debugfs_remove(gone[i]->dir);
		kvfree(gone[i]);
	}
	debugfs_remove(root);
}

static int __init mlx5fw_init(void)
{
	int err = 0;
	uint i;

	if (settings.vfs > MAX_VFS || devices > MAX_CARDS / (1 + settings.vfs) ||
	    !settings.functions || settings.functions > 2 || !settings.period_us ||
	    !settings.timeout_ms)
		return -EINVAL;
	root = debugfs_create_dir(KBUILD_MODNAME, NULL);
	for (i = 0; i < devices * (1 + settings.vfs) && !err; i++)
		err = add_card(i);
	if (err)
		goto no_traps;
	err = traps_add();
	if (err)
		goto no_traps;
	err = bus_add();
	if (!err)
		return 0;
	traps_remove();
no_traps:
	remove_cards();
	return err;
}

static void __exit mlx5fw_exit(void)
{
	settings.hung = settings.failing = settings.refused = 0;
	bus_remove();
	traps_remove();
	remove_cards();
}

module_init(mlx5fw_init);
module_exit(mlx5fw_exit);
MODULE_DESCRIPTION("Emulated ConnectX cards for tests");
MODULE_LICENSE("Dual BSD/GPL");
