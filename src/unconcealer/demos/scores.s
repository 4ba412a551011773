; A score table for the Commodore 64. It has a bug, on purpose.

IRQ_VECTOR = $0314
KERNAL_IRQ = $ea31
BORDER     = $d020
PLAYERS    = 8

        .word $0801                     ; load address
        .word $080b, 10, $329e, $3630, $0031, 0 ; 10 SYS 2061

.proc main
        sei
        lda #<count_frame
        sta IRQ_VECTOR
        lda #>count_frame
        sta IRQ_VECTOR+1
        cli
        jsr clear_scores
play:   lda frames
        cmp #100
        bne play
        jsr end_level
        jmp main
.endproc

.proc clear_scores
        ldx #PLAYERS+1
        lda #0
next:   sta scores,x
        dex
        bpl next
        rts
.endproc

.proc end_level
        jmp (on_level_end)
.endproc

.proc flash_border
        inc BORDER
        rts
.endproc

.proc count_frame
        inc frames
        jmp KERNAL_IRQ
.endproc

        .data
frames:       .byte 0
scores:       .res PLAYERS
on_level_end: .word flash_border
