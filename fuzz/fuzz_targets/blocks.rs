//! Any bytes, as a stream of blocks and as the bodies of blocks, give records or `Corrupt`.

#![no_main]

use ferberite::Error;
use ferberite::block::BlockDecoder;

/// Gives the body a true length and CRC, so that layouts and codecs are reached.
fn framed(layout: u8, body: &[u8]) -> Vec<u8> {
    let body = &body[..body.len().min(0x3fff)];
    let header = [0xe2, layout % 4, body.len() as u8 | 0x80, (body.len() >> 7) as u8];
    let block = [&header, body].concat();
    [&block[..], &crc32fast::hash(&block).to_le_bytes()].concat()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // One decoder takes them all, since it keeps its buffers from block to block.
    let mut decoder = BlockDecoder::default();
    let bodies = input.split(|&byte| byte == 0xf5).take(3).filter_map(<[u8]>::split_first);
    for stream in bodies.map(|(&layout, body)| framed(layout, body)).chain([input.to_vec()]) {
        let mut source = &stream[..];
        decoder.start(1);
        loop {
            match decoder.read(&mut source, usize::MAX) {
                Ok([]) | Err(Error::Corrupt(_)) => break,
                Ok(_) => {}
                Err(other) => panic!("{other}"),
            }
        }
    }
});
