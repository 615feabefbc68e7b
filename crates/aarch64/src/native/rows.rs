//! The table. A heading gives a feature, how sizes are encoded, the operands, the arrangements and the effects. Each
//! row under it gives a name, a mnemonic, bits, and the intrinsics that stand for it.

use super::Part::{self, *};
use super::{Row, Sizing};
use crate::opcode::Size::{Q, W, X};
use ir::{Effects, Features, Instruction};

const B: u8 = 0b11;
const H: u8 = 0b11 << 2;
const S: u8 = 0b11 << 4;
const D: u8 = 0b10 << 6;
const NARROW: u8 = B | H | S;
const ALL: u8 = NARROW | D;
/// Half precision needs an extension.
const REAL: u8 = H | S | D;
const HALF: u8 = 0b0101_0101;
const WHOLE: u8 = ALL & !HALF;
/// More than two lanes.
const MANY: u8 = B | H | S & WHOLE;

/// Its bits are complete, and it works on no vector that could vary.
const ALONE: u8 = 1;

const WRITES: (bool, Effects) = (false, Effects::None);
const UPDATES: (bool, Effects) = (true, Effects::None);
const CONTROLS: (bool, Effects) = (false, Effects::Processor);

const TWO: &[Part] = &[Same, Same];
const THREE: &[Part] = &[Same, Same, Same];
const BYTES: Part = Lanes("16b");
const WORDS: Part = Lanes("4s");
const PAIR: Part = Lanes("2d");

macro_rules! rows {
    ($(
        $feature:ident, $sizing:ident $(($($field:literal),+))?, $parts:expr, $arrangements:expr, $effects:expr =>
        $($name:ident $mnemonic:literal $bits:literal $(= $($intrinsic:literal)+)?),+;
    )*) => {
        rows!(@ $($feature, Sizing::$sizing $(($($field),+))?, $parts, $arrangements, $effects =>
            $($name $mnemonic $bits [$($($intrinsic)+)?])+;)*);
    };
    (@ $(
        $feature:ident, $sizing:expr, $parts:expr, $arrangements:expr, $effects:expr =>
        $($name:ident $mnemonic:literal $bits:literal [$($intrinsic:literal)*])+;
    )*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Debug)]
        pub enum Name {
            $($($name,)+)*
        }

        pub static INSTRUCTIONS: &[Instruction] =
            &[$($(Instruction { name: stringify!($name), number: Name::$name as u16, effects: $effects.1 },)+)*];

        pub static ROWS: &[Row] = &[$($(Row {
            name: Name::$name,
            feature: Features::$feature,
            mnemonic: $mnemonic,
            bits: $bits,
            sizing: $sizing,
            parts: $parts,
            arrangements: $arrangements,
            updates: $effects.0,
            intrinsics: &[$($intrinsic),*],
        },)+)*];
    };
}

// The text of selected machine IR gives a row by its position, so new rows go at the end.
rows! {
    BASELINE, Int, THREE, ALL, WRITES =>
        Add "add" 0x0e20_8400, Sub "sub" 0x2e20_8400, Sqadd "sqadd" 0x0e20_0c00 = "sqadd",
        Uqadd "uqadd" 0x2e20_0c00 = "uqadd", Sqsub "sqsub" 0x0e20_2c00 = "sqsub", Uqsub "uqsub" 0x2e20_2c00 = "uqsub",
        Cmeq "cmeq" 0x2e20_8c00, Cmgt "cmgt" 0x0e20_3400, Cmge "cmge" 0x0e20_3c00, Cmhi "cmhi" 0x2e20_3400,
        Cmhs "cmhs" 0x2e20_3c00, Sshl "sshl" 0x0e20_4400 = "sshl", Ushl "ushl" 0x2e20_4400 = "ushl",
        Sqshl "sqshl" 0x0e20_4c00 = "sqshl", Uqshl "uqshl" 0x2e20_4c00 = "uqshl", Srshl "srshl" 0x0e20_5400 = "srshl",
        Urshl "urshl" 0x2e20_5400 = "urshl", Sqrshl "sqrshl" 0x0e20_5c00 = "sqrshl",
        Uqrshl "uqrshl" 0x2e20_5c00 = "uqrshl", Addp "addp" 0x0e20_bc00 = "addp", Zip1 "zip1" 0x0e00_3800,
        Zip2 "zip2" 0x0e00_7800, Uzp1 "uzp1" 0x0e00_1800, Uzp2 "uzp2" 0x0e00_5800, Trn1 "trn1" 0x0e00_2800,
        Trn2 "trn2" 0x0e00_6800;
    BASELINE, Int, THREE, NARROW, WRITES =>
        Mul "mul" 0x0e20_9c00, Shadd "shadd" 0x0e20_0400 = "shadd", Uhadd "uhadd" 0x2e20_0400 = "uhadd",
        Srhadd "srhadd" 0x0e20_1400 = "srhadd", Urhadd "urhadd" 0x2e20_1400 = "urhadd",
        Shsub "shsub" 0x0e20_2400 = "shsub", Uhsub "uhsub" 0x2e20_2400 = "uhsub", Smax "smax" 0x0e20_6400 = "smax",
        Umax "umax" 0x2e20_6400 = "umax", Smin "smin" 0x0e20_6c00 = "smin", Umin "umin" 0x2e20_6c00 = "umin",
        Sabd "sabd" 0x0e20_7400 = "sabd", Uabd "uabd" 0x2e20_7400 = "uabd", Smaxp "smaxp" 0x0e20_a400 = "smaxp",
        Umaxp "umaxp" 0x2e20_a400 = "umaxp", Sminp "sminp" 0x0e20_ac00 = "sminp", Uminp "uminp" 0x2e20_ac00 = "uminp";
    BASELINE, Int, THREE, H | S, WRITES =>
        Sqdmulh "sqdmulh" 0x0e20_b400 = "sqdmulh", Sqrdmulh "sqrdmulh" 0x2e20_b400 = "sqrdmulh";
    BASELINE, Int, THREE, NARROW, UPDATES => Mla "mla" 0x0e20_9400, Mls "mls" 0x2e20_9400;
    BASELINE, Fixed, THREE, B, WRITES =>
        And "and" 0x0e20_1c00, Orr "orr" 0x0ea0_1c00, Eor "eor" 0x2e20_1c00, Bic "bic" 0x0e60_1c00,
        Pmul "pmul" 0x2e20_9c00 = "pmul";
    BASELINE, Fixed, THREE, B, UPDATES => Bsl "bsl" 0x2e60_1c00;
    BASELINE, Float, THREE, REAL, WRITES =>
        Fadd "fadd" 0x0e20_d400, Fsub "fsub" 0x0ea0_d400, Fmul "fmul" 0x2e20_dc00, Fdiv "fdiv" 0x2e20_fc00,
        Fabd "fabd" 0x2ea0_d400 = "fabd", Fmulx "fmulx" 0x0e20_dc00 = "fmulx", Fmax "fmax" 0x0e20_f400 = "fmax",
        Fmin "fmin" 0x0ea0_f400 = "fmin", Fmaxnm "fmaxnm" 0x0e20_c400 = "fmaxnm",
        Fminnm "fminnm" 0x0ea0_c400 = "fminnm", Faddp "faddp" 0x2e20_d400 = "faddp",
        Fmaxp "fmaxp" 0x2e20_f400 = "fmaxp", Fminp "fminp" 0x2ea0_f400 = "fminp",
        Fmaxnmp "fmaxnmp" 0x2e20_c400 = "fmaxnmp", Fminnmp "fminnmp" 0x2ea0_c400 = "fminnmp",
        Frecps "frecps" 0x0e20_fc00 = "frecps", Frsqrts "frsqrts" 0x0ea0_fc00 = "frsqrts", Fcmeq "fcmeq" 0x0e20_e400,
        Fcmge "fcmge" 0x2e20_e400, Fcmgt "fcmgt" 0x2ea0_e400, Facge "facge" 0x2e20_ec00 = "facge",
        Facgt "facgt" 0x2ea0_ec00 = "facgt";
    BASELINE, Float, THREE, REAL, UPDATES => Fmla "fmla" 0x0e20_cc00, Fmls "fmls" 0x0ea0_cc00;
    BASELINE, Int, TWO, ALL, WRITES =>
        Abs "abs" 0x0e20_b800 = "abs", Neg "neg" 0x2e20_b800, Sqabs "sqabs" 0x0e20_7800 = "sqabs",
        Sqneg "sqneg" 0x2e20_7800 = "sqneg";
    BASELINE, Int, TWO, ALL, UPDATES => Suqadd "suqadd" 0x0e20_3800 = "suqadd", Usqadd "usqadd" 0x2e20_3800 = "usqadd";
    BASELINE, Int, TWO, NARROW, WRITES =>
        Cls "cls" 0x0e20_4800 = "cls", Clz "clz" 0x2e20_4800, Rev64 "rev64" 0x0e20_0800;
    BASELINE, Int, TWO, B | H, WRITES => Rev32 "rev32" 0x2e20_0800;
    BASELINE, Fixed, TWO, B, WRITES =>
        Not "not" 0x2e20_5800, Cnt "cnt" 0x0e20_5800, Rbit "rbit" 0x2e60_5800, Rev16 "rev16" 0x0e20_1800;
    BASELINE, Float, TWO, REAL, WRITES =>
        Fabs "fabs" 0x0ea0_f800, Fneg "fneg" 0x2ea0_f800, Fsqrt "fsqrt" 0x2ea1_f800,
        Frecpe "frecpe" 0x0ea1_d800 = "frecpe", Frsqrte "frsqrte" 0x2ea1_d800 = "frsqrte", Scvtf "scvtf" 0x0e21_d800,
        Ucvtf "ucvtf" 0x2e21_d800, Frintn "frintn" 0x0e21_8800, Frintm "frintm" 0x0e21_9800,
        Frintp "frintp" 0x0ea1_8800, Frintz "frintz" 0x0ea1_9800, Frinta "frinta" 0x2e21_8800,
        Frintx "frintx" 0x2e21_9800, Frinti "frinti" 0x2ea1_9800, Fcvtns "fcvtns" 0x0e21_a800 = "fcvtns",
        Fcvtms "fcvtms" 0x0e21_b800 = "fcvtms", Fcvtps "fcvtps" 0x0ea1_a800 = "fcvtps",
        Fcvtzs "fcvtzs" 0x0ea1_b800 = "fcvtzs", Fcvtas "fcvtas" 0x0e21_c800 = "fcvtas",
        Fcvtnu "fcvtnu" 0x2e21_a800 = "fcvtnu", Fcvtmu "fcvtmu" 0x2e21_b800 = "fcvtmu",
        Fcvtpu "fcvtpu" 0x2ea1_a800 = "fcvtpu", Fcvtzu "fcvtzu" 0x2ea1_b800 = "fcvtzu",
        Fcvtau "fcvtau" 0x2e21_c800 = "fcvtau";
    BASELINE, Float, TWO, S, WRITES =>
        Urecpe "urecpe" 0x0ea1_c800 = "urecpe", Ursqrte "ursqrte" 0x2ea1_c800 = "ursqrte";
    BASELINE, Float, &[Scalar, Scalar], REAL & WHOLE, WRITES => Frecpx "frecpx" 0x1ea1_f800 = "frecpx";
    BASELINE, Int, &[Wide, Same, Same], NARROW & HALF, WRITES =>
        Smull "smull" 0x0e20_c000 = "smull", Umull "umull" 0x2e20_c000 = "umull", Saddl "saddl" 0x0e20_0000,
        Uaddl "uaddl" 0x2e20_0000, Ssubl "ssubl" 0x0e20_2000, Usubl "usubl" 0x2e20_2000;
    BASELINE, Int, &[Wide, Same, Same], NARROW & HALF, UPDATES =>
        Smlal "smlal" 0x0e20_8000, Umlal "umlal" 0x2e20_8000, Smlsl "smlsl" 0x0e20_a000, Umlsl "umlsl" 0x2e20_a000;
    BASELINE, Int, &[Wide, Same, Same], (H | S) & HALF, WRITES =>
        Sqdmull "sqdmull" 0x0e20_d000 = "sqdmull" "sqdmulls.scalar";
    BASELINE, Int, &[Wide, Same, Same], B & HALF, WRITES => Pmull "pmull" 0x0e20_e000 = "pmull";
    BASELINE, Int, &[Same, Wide, Wide], NARROW & HALF, WRITES =>
        Raddhn "raddhn" 0x2e20_4000 = "raddhn", Rsubhn "rsubhn" 0x2e20_6000 = "rsubhn";
    BASELINE, Int, &[Same, Wide], NARROW & HALF, WRITES =>
        Xtn "xtn" 0x0e21_2800, Sqxtn "sqxtn" 0x0e21_4800 = "sqxtn", Uqxtn "uqxtn" 0x2e21_4800 = "uqxtn",
        Sqxtun "sqxtun" 0x2e21_2800 = "sqxtun";
    BASELINE, Fixed, &[Same, Wide], S & HALF, WRITES =>
        Fcvtn "fcvtn" 0x0e61_6800, Fcvtxn "fcvtxn" 0x2e61_6800 = "fcvtxn";
    BASELINE, Fixed, &[Wide, Same], S & HALF, WRITES => Fcvtl "fcvtl" 0x0e61_7800;
    BASELINE, Int, &[Paired, Same], NARROW, WRITES =>
        Saddlp "saddlp" 0x0e20_2800 = "saddlp", Uaddlp "uaddlp" 0x2e20_2800 = "uaddlp";
    BASELINE, Int, &[Scalar, Same], MANY, WRITES =>
        Addv "addv" 0x0e31_b800, Smaxv "smaxv" 0x0e30_a800, Umaxv "umaxv" 0x2e30_a800, Sminv "sminv" 0x0e31_a800,
        Uminv "uminv" 0x2e31_a800;
    BASELINE, Int, &[WideScalar, Same], MANY, WRITES => Saddlv "saddlv" 0x0e30_3800, Uaddlv "uaddlv" 0x2e30_3800;
    BASELINE, Left, TWO, ALL, WRITES => Shl "shl" 0x0f00_5400, Sqshlu "sqshlu" 0x2f00_6400 = "sqshlu";
    BASELINE, Left, TWO, ALL, UPDATES => Sli "sli" 0x2f00_5400 = "vsli";
    BASELINE, Left, &[Wide, Same], NARROW & HALF, WRITES => Sshll "sshll" 0x0f00_a400, Ushll "ushll" 0x2f00_a400;
    BASELINE, Right, TWO, ALL, WRITES => Sshr "sshr" 0x0f00_0400, Ushr "ushr" 0x2f00_0400;
    BASELINE, Right, TWO, ALL, UPDATES => Sri "sri" 0x2f00_4400 = "vsri";
    BASELINE, Right, TWO, REAL, WRITES =>
        ScvtfN "scvtf" 0x0f00_e400 = "vcvtfxs2fp", UcvtfN "ucvtf" 0x2f00_e400 = "vcvtfxu2fp",
        FcvtzsN "fcvtzs" 0x0f00_fc00 = "vcvtfp2fxs", FcvtzuN "fcvtzu" 0x2f00_fc00 = "vcvtfp2fxu";
    BASELINE, Right, &[Same, Wide], NARROW & HALF, WRITES =>
        Shrn "shrn" 0x0f00_8400, Rshrn "rshrn" 0x0f00_8c00 = "rshrn", Sqshrn "sqshrn" 0x0f00_9400 = "sqshrn",
        Uqshrn "uqshrn" 0x2f00_9400 = "uqshrn", Sqrshrn "sqrshrn" 0x0f00_9c00 = "sqrshrn",
        Uqrshrn "uqrshrn" 0x2f00_9c00 = "uqrshrn", Sqshrun "sqshrun" 0x2f00_8400 = "sqshrun",
        Sqrshrun "sqrshrun" 0x2f00_8c00 = "sqrshrun";
    BASELINE, Lane, &[Same, Lane], ALL, WRITES => Dup "dup" 0x0e00_0400;
    BASELINE, Lane, &[Same, General], ALL, WRITES => DupR "dup" 0x0e00_0c00;
    BASELINE, Lane, &[Lane, SecondLane], WHOLE, UPDATES => Ins "ins" 0x2e00_0400;
    BASELINE, Lane, &[Lane, General], WHOLE, UPDATES => InsR "ins" 0x0e00_1c00;
    BASELINE, Lane, &[General, Lane], NARROW & HALF | D, WRITES => Umov "umov" 0x0e00_3c00;
    BASELINE, Start, THREE, B, WRITES => Ext "ext" 0x2e00_0000;
    BASELINE, Fixed, &[Same, Table, Same], B, WRITES => Tbl "tbl" 0x0e00_0000;
    BASELINE, Fixed, &[Same, Table, Same], B, UPDATES => Tbx "tbx" 0x0e00_1000;
    BASELINE, Fixed, &[Same, Wide], H & HALF, WRITES => FcvtnHalf "fcvtn" 0x0e21_6800 = "vcvtfp2hf";
    BASELINE, Fixed, &[Wide, Same], H & HALF, WRITES => FcvtlHalf "fcvtl" 0x0e21_7800 = "vcvthf2fp";

    BASELINE, Number(5, 128), &[], ALONE, CONTROLS => Hint "hint" 0xd503_201f = "hint";
    BASELINE, Number(8, 16), &[], ALONE, CONTROLS =>
        Dmb "dmb" 0xd503_30bf = "dmb", Dsb "dsb" 0xd503_309f = "dsb", Isb "isb" 0xd503_30df = "isb";
    BASELINE, Fixed, &[], ALONE, CONTROLS => Clrex "clrex" 0xd503_3f5f = "clrex";
    BASELINE, Fixed, &[Integer(X), Word("tpidr_el0")], ALONE, CONTROLS => ReadThread "mrs" 0xd53b_d040;
    BASELINE, Fixed, &[Integer(X), Word("fpcr")], ALONE, CONTROLS => ReadControl "mrs" 0xd53b_4400 = "get.fpcr";
    BASELINE, Fixed, &[Integer(X), Word("fpsr")], ALONE, CONTROLS => ReadStatus "mrs" 0xd53b_4420 = "get.fpsr";
    BASELINE, Fixed, &[Word("fpcr"), Integer(X)], ALONE, CONTROLS => WriteControl "msr" 0xd51b_4400 = "set.fpcr";
    BASELINE, Fixed, &[Word("fpsr"), Integer(X)], ALONE, CONTROLS => WriteStatus "msr" 0xd51b_4420 = "set.fpsr";

    CRC, Fixed, &[Integer(W); 3], ALONE, WRITES =>
        Crc32b "crc32b" 0x1ac0_4000 = "crc32b", Crc32cb "crc32cb" 0x1ac0_5000 = "crc32cb",
        Crc32h "crc32h" 0x1ac0_4400 = "crc32h", Crc32ch "crc32ch" 0x1ac0_5400 = "crc32ch",
        Crc32w "crc32w" 0x1ac0_4800 = "crc32w", Crc32cw "crc32cw" 0x1ac0_5800 = "crc32cw";
    CRC, Fixed, &[Integer(W), Integer(W), Integer(X)], ALONE, WRITES =>
        Crc32x "crc32x" 0x9ac0_4c00 = "crc32x", Crc32cx "crc32cx" 0x9ac0_5c00 = "crc32cx";
    AES, Fixed, &[BYTES; 2], ALONE, UPDATES => Aese "aese" 0x4e28_4800 = "aese", Aesd "aesd" 0x4e28_5800 = "aesd";
    AES, Fixed, &[BYTES; 2], ALONE, WRITES => Aesmc "aesmc" 0x4e28_6800 = "aesmc", Aesimc "aesimc" 0x4e28_7800 = "aesimc";
    AES, Fixed, &[Lanes("1q"), Lanes("1d"), Lanes("1d")], ALONE, WRITES => Pmull64 "pmull" 0x0ee0_e000 = "pmull64";
    SHA2, Fixed, &[Whole(Q), Whole(W), WORDS], ALONE, UPDATES =>
        Sha1c "sha1c" 0x5e00_0000 = "sha1c", Sha1p "sha1p" 0x5e00_1000 = "sha1p", Sha1m "sha1m" 0x5e00_2000 = "sha1m";
    SHA2, Fixed, &[Whole(W); 2], ALONE, WRITES => Sha1h "sha1h" 0x5e28_0800 = "sha1h";
    SHA2, Fixed, &[WORDS; 3], ALONE, UPDATES =>
        Sha1su0 "sha1su0" 0x5e00_3000 = "sha1su0", Sha256su1 "sha256su1" 0x5e00_6000 = "sha256su1";
    SHA2, Fixed, &[WORDS; 2], ALONE, UPDATES =>
        Sha1su1 "sha1su1" 0x5e28_1800 = "sha1su1", Sha256su0 "sha256su0" 0x5e28_2800 = "sha256su0";
    SHA2, Fixed, &[Whole(Q), Whole(Q), WORDS], ALONE, UPDATES =>
        Sha256h "sha256h" 0x5e00_4000 = "sha256h", Sha256h2 "sha256h2" 0x5e00_5000 = "sha256h2";
    SHA3, Fixed, &[BYTES; 4], ALONE, WRITES =>
        Eor3 "eor3" 0xce00_0000 = "eor3s" "eor3u", Bcax "bcax" 0xce20_0000 = "bcaxs" "bcaxu";
    SHA3, Fixed, &[PAIR; 3], ALONE, WRITES => Rax1 "rax1" 0xce60_8c00 = "rax1";
    SHA3, Number(10, 64), &[PAIR; 3], ALONE, WRITES => Xar "xar" 0xce80_0000 = "xar";
    SHA3, Fixed, &[Whole(Q), Whole(Q), PAIR], ALONE, UPDATES =>
        Sha512h "sha512h" 0xce60_8000 = "sha512h", Sha512h2 "sha512h2" 0xce60_8400 = "sha512h2";
    SHA3, Fixed, &[PAIR; 2], ALONE, UPDATES => Sha512su0 "sha512su0" 0xcec0_8000 = "sha512su0";
    SHA3, Fixed, &[PAIR; 3], ALONE, UPDATES => Sha512su1 "sha512su1" 0xce60_8800 = "sha512su1";
    DOTPROD, Fixed, &[Same, Bytes, Bytes], S, UPDATES => Sdot "sdot" 0x0e80_9400 = "sdot", Udot "udot" 0x2e80_9400 = "udot";
    RDM, Int, THREE, H | S, UPDATES =>
        Sqrdmlah "sqrdmlah" 0x2e00_8400 = "sqrdmlah", Sqrdmlsh "sqrdmlsh" 0x2e00_8c00 = "sqrdmlsh";
}
