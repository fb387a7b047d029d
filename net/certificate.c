#include "net/certificate.h"

#include <errno.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"

enum { MAX_FILE_BYTES = 64 << 10, VALID_DAYS = 20 * 365 };

struct hg_certificate {
	uint8_t *der, *key;
	int der_len, key_len;
};

struct pair {
	X509 *x509;
	EVP_PKEY *key;
};

static bool generate(struct pair *pair, struct hg_error *err)
{
	X509 *x509 = pair->x509 = X509_new();
	uint64_t serial;

	pair->key = EVP_EC_gen("P-256");
	if (x509 && pair->key && RAND_bytes((uint8_t *)&serial, sizeof serial) == 1 &&
	    X509_set_version(x509, X509_VERSION_3) &&
	    ASN1_INTEGER_set_uint64(X509_get_serialNumber(x509), serial >> 1 | 1) &&
	    X509_time_adj_ex(X509_getm_notBefore(x509), -1, 0, NULL) &&
	    X509_time_adj_ex(X509_getm_notAfter(x509), VALID_DAYS, 0, NULL) &&
	    X509_NAME_add_entry_by_txt(X509_get_subject_name(x509), "CN", MBSTRING_ASC,
				       (const uint8_t *)"hygate", -1, -1, 0) &&
	    X509_set_issuer_name(x509, X509_get_subject_name(x509)) && X509_set_pubkey(x509, pair->key) &&
	    X509_sign(x509, pair->key, EVP_sha256()))
		return true;
	return hg_fail(err, "OpenSSL cannot make a P-256 certificate (error %lx)", ERR_get_error());
}

static bool save(const struct pair *pair, const char *path, struct hg_error *err)
{
	BIO *pem = BIO_new(BIO_s_secmem());
	char *text;
	bool ok = pem && PEM_write_bio_X509(pem, pair->x509) &&
		  PEM_write_bio_PrivateKey(pem, pair->key, NULL, NULL, 0, NULL, NULL);

	if (ok) {
		long len = BIO_get_mem_data(pem, &text);
		ok = hg_file_write(path, hg_span(text, len), 0600, err);
	} else {
		hg_error_set(err, "%s: OpenSSL cannot write the certificate", path);
	}
	BIO_free(pem);
	return ok;
}

/* Returns what is wrong, or NULL. */
static const char *parse(struct pair *pair, const char *text)
{
	char no_password[] = ""; /* without one, OpenSSL would prompt at the terminal */
	BIO *pem = BIO_new_mem_buf(text, -1);

	pair->x509 = PEM_read_bio_X509(pem, NULL, NULL, no_password);
	(void)BIO_reset(pem);
	pair->key = PEM_read_bio_PrivateKey(pem, NULL, NULL, no_password);
	BIO_free(pem);
	if (!pair->x509)
		return "it holds no PEM certificate";
	if (!pair->key)
		return "it holds no unencrypted PEM private key";
	return X509_check_private_key(pair->x509, pair->key) ? NULL : "the key is not the certificate's";
}

static bool load(struct pair *pair, const char *path, struct hg_error *err)
{
	struct hg_buf text = { 0 };
	bool ok = hg_file_read_text(path, MAX_FILE_BYTES, &text, err);
	const char *fault = ok ? parse(pair, hg_buf_text(&text)) : NULL;

	hg_buf_fini(&text);
	if (fault)
		return hg_fail(err, "%s: %s; restore the file, or delete it to get a new certificate", path,
			       fault);
	return ok;
}

/* Releases the pair. Returns its certificate if the pair is valid, and otherwise NULL. */
static struct hg_certificate *finish(struct pair *pair, bool ok, struct hg_error *err)
{
	struct hg_certificate *certificate = HG_NEW(struct hg_certificate);

	if (ok) {
		certificate->der_len = i2d_X509(pair->x509, &certificate->der);
		certificate->key_len = i2d_PrivateKey(pair->key, &certificate->key);
		if (certificate->der_len <= 0 || certificate->key_len <= 0)
			ok = hg_fail(err, "OpenSSL cannot encode the certificate");
	}
	X509_free(pair->x509);
	EVP_PKEY_free(pair->key);
	ERR_clear_error();
	if (ok)
		return certificate;
	hg_certificate_free(certificate);
	return NULL;
}

struct hg_certificate *hg_certificate_new(struct hg_error *err)
{
	struct pair pair = { 0 };

	return finish(&pair, generate(&pair, err), err);
}

struct hg_certificate *hg_certificate_open(const char *path, struct hg_error *err)
{
	struct pair pair = { 0 };
	bool missing = access(path, F_OK) && errno == ENOENT;
	bool ok = missing ? generate(&pair, err) : load(&pair, path, err);
	struct hg_error unsaved;

	if (ok && missing && !save(&pair, path, &unsaved))
		hg_log(HG_WARNING, "%s; this run uses a certificate that is not saved", unsaved.text);
	return finish(&pair, ok, err);
}

void hg_certificate_free(struct hg_certificate *certificate)
{
	if (!certificate)
		return;
	OPENSSL_free(certificate->der);
	OPENSSL_clear_free(certificate->key, certificate->key_len);
	free(certificate);
}

struct hg_span hg_certificate_der(const struct hg_certificate *certificate)
{
	return hg_span(certificate->der, certificate->der_len);
}

struct hg_span hg_certificate_key(const struct hg_certificate *certificate)
{
	return hg_span(certificate->key, certificate->key_len);
}
