/*
The kernel maps a program in blocks of 64 KiB, so code that never runs is resident whenever its neighbour is. This
moves such parts of the libraries out of the way. It removes nothing: a wrong or stale entry only costs memory.
*/
SECTIONS {
  .text.seldom : {
    /* OpenSSL: other protocols and file formats. */
    *libcrypto.a:*-ocsp_[!e]*(.text) *libcrypto.a:*-http_client.o(.text) *libcrypto.a:*-srp_*(.text)
    *libcrypto.a:*-pk7_*(.text) *libcrypto.a:*-p12_*(.text) *libcrypto.a:*-p5_*(.text)
    *libcrypto.a:*-pvkfmt.o(.text) *libcrypto.a:*-encode_*(.text) *libcrypto.a:*-encoder_[lp]*(.text)
    *libcrypto.a:*-store_lib.o(.text) *libcrypto.a:*-store_result.o(.text) *libcrypto.a:*-file_store*(.text)
    *libcrypto.a:*-ui_[lo]*(.text) *libcrypto.a:*-t_*(.text) *libcrypto.a:*-ctrl_params_*(.text)
    *libcrypto.a:*-asn1_gen.o(.text) *libcrypto.a:*-asn1_parse.o(.text)
    /* Algorithms that an API server does not offer, or does not prefer. */
    *libcrypto.a:*-aria.o(.text) *libcrypto.a:*-blake2[bs]*(.text) *libcrypto.a:*-cmll*(.text)
    *libcrypto.a:*-seed*(.text) *libcrypto.a:*-c_*enc.o(.text) *libcrypto.a:*-des*(.text)
    *libcrypto.a:*-cfb64*(.text) *libcrypto.a:*-rc[24]*(.text) *libcrypto.a:*-rmd*(.text)
    *libcrypto.a:*-sm2_[!e]*(.text) *libcrypto.a:*-sm[34].o(.text) *libcrypto.a:*-wp*(.text)
    *libcrypto.a:*-scrypt.o(.text) *libcrypto.a:*-dh_[!e]*(.text) *libcrypto.a:*-dsa_[!ael]*(.text)
    *libcrypto.a:*-ffc_*(.text) *libcrypto.a:*-ec2_*(.text) *libcrypto.a:*-*gf2m*(.text)
    *libcrypto.a:*-curve448*(.text) *libcrypto.a:*-ecp_nistp*(.text) *libcrypto.a:*-ccm128.o(.text)
    *libcrypto.a:*-ocb128.o(.text) *libcrypto.a:*-*-mb-*(.text) *libcrypto.a:*-bsaes*(.text)
    *libcrypto.a:*-aesni-sha1*(.text) *libcrypto.a:*-chacha*(.text) *libcrypto.a:*-poly1305*(.text)
    *libcrypto.a:*-rsaz-avx*(.text)
    /* Being a server, and DTLS. */
    *libssl.a:*_srvr.o(.text) *libssl.a:*_dtls.o(.text) *libssl.a:*_d1.o(.text) *libssl.a:*d1_lib.o(.text)
    /* glibc: wide characters, locales, DNS, and string routines for other processors. */
    *libc.a:*wprintf*(.text) *libc.a:w*ops.o(.text) *libc.a:wcs*_l.o(.text) *libc.a:str[fp]time*(.text)
    *libc.a:strto*[df8]_l.o(.text) *libc.a:strcoll*(.text) *libc.a:strxfrm*(.text)
    *libc.a:printf_fphex.o(.text) *libc.a:nscd*(.text) *libc.a:res_*(.text) *libc.a:dns-*(.text)
    *libc.a:files-*(.text) *libc.a:get*info.o(.text) *libc.a:*cmp*-sse*(.text) *libc.a:*case*-sse*(.text)
    *libc.a:*cpy-sse*(.text) *libc.a:*cat-sse*(.text) *libc.a:*-ssse3.o(.text)
    *libc.a:*-rtm.o(.text.*)
    /* libstdc++: demangling, and locale facets but for their constructors. */
    *libstdc++.a:cp-demangle.o(.text .text.*) *libstdc++.a:*shim_facets.o(.text .text.*)
    *libstdc++.a:*locale-inst.o(.text._ZNK*)
  }
} INSERT AFTER .fini;

/* The shim has no network. */
SECTIONS {
  .rodata.network : { *libcrypto.a:*(.rodata .rodata.*) *libssl.a:*(.rodata .rodata.*) *libcurl.a:*(.rodata .rodata.*) }
} INSERT AFTER .rodata;
