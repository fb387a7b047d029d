/* Adds a link's GnuTLS cipher states to its working set. ngtcp2 shows them only to the callbacks that use
 * them, and gives those no connection, so the thread notes whose packet it is handling. */
#include "net/quic/quic.h"

enum { HANDLE_BYTES = 128, AEAD_STATE_BYTES = 640, MASK_STATE_BYTES = 256 };

static _Thread_local struct {
	struct hg_quic *quic;
	struct hg_quic_ciphers *keys;
} current;

void hg_quic_watch_keys(struct hg_quic *quic, struct hg_quic_ciphers *keys)
{
	current.quic = quic;
	current.keys = quic && quic->confirmed ? keys : NULL;
}

/* A GnuTLS handle starts with a pointer to its cipher's state. If that ever changes, the hint is merely
 * useless, since it is never followed. */
static void note(struct hg_quic_cipher *key, const void *handle, size_t state_bytes)
{
	if (key->handle == handle)
		return;

	struct hg_link *link = current.quic->link;

	hg_working_set_remove(&link->working_set, key->handle);
	hg_working_set_remove(&link->working_set, key->state);
	key->handle = handle;
	memcpy((void *)&key->state, handle, sizeof key->state);
	hg_working_set_add(&link->working_set, key->handle, HANDLE_BYTES);
	hg_working_set_add(&link->working_set, key->state, state_bytes);
}

void hg_quic_note_aead(const ngtcp2_crypto_aead_ctx *context)
{
	if (current.keys)
		note(&current.keys->aead, context->native_handle, AEAD_STATE_BYTES);
}

int hg_quic_encrypt(uint8_t *sealed, const ngtcp2_crypto_aead *aead, const ngtcp2_crypto_aead_ctx *context,
		    const uint8_t *plain, size_t len, const uint8_t *nonce, size_t nonce_len,
		    const uint8_t *header, size_t header_len)
{
	hg_quic_note_aead(context);
	return ngtcp2_crypto_encrypt_cb(sealed, aead, context, plain, len, nonce, nonce_len, header,
					header_len);
}

int hg_quic_mask(uint8_t *mask, const ngtcp2_crypto_cipher *cipher, const ngtcp2_crypto_cipher_ctx *context,
		 const uint8_t *sample)
{
	if (current.keys)
		note(&current.keys->mask, context->native_handle, MASK_STATE_BYTES);
	return ngtcp2_crypto_hp_mask_cb(mask, cipher, context, sample);
}
