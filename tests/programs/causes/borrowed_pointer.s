; interrupt_clobber on c64: a fill goes on through the handler's pointer, over included code.
pointer = $fb

.proc main
        sei
        ldx #<irq
        ldy #>irq
        stx $0314
        sty $0315
        cli
frame:  ldy #0
        sty pointer
        lda #$04
        sta pointer+1
        lda #$02
fill:   sta (pointer),y
        iny
        bne fill
        jsr player
        jmp frame
.endproc

.proc irq
        lda #>player
        sta pointer+1 ; GUILTY FIX: s/pointer.1/$fe/
        jmp $ea31
.endproc

        .res 200
player: .res 250, $ea
        .byte $60
